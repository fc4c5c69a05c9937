#include "env/maze_game.h"

#include "core/bytes.h"
#include "core/extras.h"
#include "core/text.h"
#include "maze/drawing.h"
#include "maze/generate.h"

namespace muzero {
namespace {

using maze::Cell;
constexpr int kPlanes = 6;  // the four ways out of a cell, the position and the goal

class MazeGame final : public Game {
 public:
  /// Without a dataset, evaluation gets the held-out layouts and training the others.
  MazeGame(std::shared_ptr<const maze::Dataset> dataset, const maze::GeneratorOptions& options,
           Purpose purpose)
      : dataset_(std::move(dataset)),
        options_(options),
        held_out_(purpose == Purpose::evaluation) {}

  Spaces spaces() const override {
    return {
        .observation = {{"observation", DataType::uint8, {options_.grid, options_.grid, kPlanes}}},
        .actions = 4,
        .action_names = {"up", "down", "left", "right"}};
  }

  void reset(uint64_t seed) override {
    if (dataset_) {
      begin(dataset_->walls(seed % dataset_->size()), dataset_->solution(seed % dataset_->size()));
      return;
    }
    maze::MazeMaker maker(options_, {});
    Random random(seed, Stream::environment);
    // The smallest grid has too few layouts to split.
    maker.make(random, options_.grid > 2 ? std::optional(held_out_) : std::nullopt);
    begin(maker.walls(), maker.solution());
  }

  Outcome step(int action) override {
    // Where the start is the goal, any action ends the episode.
    if (position_ != goal_ && walls().opens(position_, action))
      position_ = maze::moved(position_, action);
    const bool solved = position_ == goal_;
    return {.rewards = {solved ? 1.0F : 0.0F, 0},
            .terminated = solved,
            .truncated = ++moves_ >= time_limit() && !solved};
  }

  void observe(std::span<uint8_t> frame) const override {
    uint8_t* out = frame.data();
    for (Cell cell; cell.row < options_.grid; ++cell.row) {
      for (cell.column = 0; cell.column < options_.grid; ++cell.column) {
        for (int move = 0; move < 4; ++move) *out++ = walls().opens(cell, move) ? 1 : 0;
        for (const Cell marked : {position_, goal_}) *out++ = cell == marked ? 1 : 0;
      }
    }
  }

  void mask(std::span<uint8_t> legal) const override {
    for (int move = 0; move < 4 && position_ != goal_; ++move)
      legal[move] = walls().opens(position_, move) ? 1 : 0;
  }

  std::optional<std::string> save() const override {
    ByteWriter writer;
    writer(passages_, position_, goal_, moves_);
    return writer.bytes();
  }
  void restore(std::string_view state) override {
    ByteReader{state}(passages_, position_, goal_, moves_);
    require_stored(passages_.size() == walls().size() && walls().holds(position_) &&
                       walls().holds(goal_) && moves_ >= 0 && moves_ < time_limit(),
                   "a maze");
  }
  std::unique_ptr<Game> clone() const override { return std::make_unique<MazeGame>(*this); }
  std::string text() const override { return join(drawing(), "\n"); }
  Picture picture() const override {
    return maze::to_picture(drawing(), std::max(120 / options_.grid, 1));
  }

  int shortest_path_length() const {
    maze::Solver solver(options_.grid);
    solver.load(walls());
    return std::max(
        static_cast<int>(solver.solve(solver.number(position_), solver.number(goal_)).size()) - 1,
        1);
  }

 private:
  maze::Walls walls() const { return {options_.grid, passages_.data()}; }
  int time_limit() const { return 2 * options_.grid * options_.grid; }
  std::vector<std::string> drawing() const { return maze::draw(walls(), {&position_, 1}, goal_); }
  void begin(maze::Walls given, std::span<const Cell> solution) {
    passages_.assign(given.passages, given.passages + given.size());
    position_ = solution.front();
    goal_ = solution.back();
    moves_ = 0;
  }

  std::shared_ptr<const maze::Dataset> dataset_;
  maze::GeneratorOptions options_;
  bool held_out_;
  std::vector<uint8_t> passages_;
  Cell position_, goal_;
  int moves_ = 0;
};

EnvironmentSource source_of(const std::shared_ptr<const maze::Dataset>& dataset,
                            const maze::GeneratorOptions& options) {
  EnvironmentSource source = batched(
      [=](Purpose purpose) { return std::make_unique<MazeGame>(dataset, options, purpose); });
  source.fixed_episode_count = dataset ? std::ssize(*dataset) : 0;
  source.shortest_path_length = [=](uint64_t seed) {
    MazeGame game(dataset, options, Purpose::evaluation);
    game.reset(seed);
    return game.shortest_path_length();
  };
  return source;
}

const MazeFilesModule& maze_files() {
  return *static_cast<const MazeFilesModule*>(load_tool_module("maze_files"));
}

EnvironmentSource source_of_file(maze::Dataset dataset, const std::string& file) {
  if (dataset.size() == 0) throw InputError(file + " holds no mazes");
  return maze_source(std::make_shared<maze::Dataset>(std::move(dataset)));
}

EnvironmentSource open_maze(const EnvSettings& settings) {
  if (!settings.dataset.empty())
    return source_of_file(maze_files().read(settings.dataset), settings.dataset);
  return source_of(
      nullptr, {.grid = settings.grid, .generator = settings.generator, .p = settings.percolation});
}

EnvironmentSource open_shared_mazes(const std::string& bytes) {
  return source_of_file(maze_files().parse(bytes), "env.dataset");
}

const bool kMaze = register_environment({.name = "maze",
                                         .open = open_maze,
                                         .options = {"dataset", "grid", "generator", "percolation"},
                                         .shared_file = &EnvSettings::dataset,
                                         .open_from_shared_file = open_shared_mazes});

}  // namespace

EnvironmentSource maze_source(const std::shared_ptr<const maze::Dataset>& dataset) {
  return source_of(dataset, {.grid = dataset->grid});
}

}  // namespace muzero
