#include "cli/tool_arguments.h"

#include "cli/tool_commands.h"
#include "core/text.h"

namespace muzero::cli {
namespace {

/// Commands below one name, which share a struct of arguments.
template <class Arguments>
struct CommandGroup {
  CLI::App* add(const char* name, const char* summary, const std::string& example,
                ToolCommands::Command<Arguments> ToolCommands::* run) {
    CLI::App* command =
        parent->add_subcommand(name, summary)
            ->footer("Examples:\n  muzero " + parent->get_name() + " " + name + " " + example);
    command->add_flag("--json", arguments->json,
                      "Print one JSON object, and nothing else, on stdout");
    command->callback([&action = action, arguments = arguments, run] {
      action = [arguments, run] { return (tool_commands().*run)(*arguments); };
    });
    return command;
  }

  CLI::App* parent;
  Action& action;
  std::shared_ptr<Arguments> arguments = std::make_shared<Arguments>();
};

void add_generator_options(CLI::App* command, MazeArguments& a) {
  using Texts = std::map<std::string, std::string>;
  const auto value = [&](const char* flag, Texts& into, const char* key, const char* type,
                         const char* help) {
    const bool is_cell = std::string_view(type) == "ROW,COLUMN";
    command
        ->add_option_function<std::string>(
            flag,
            [&into, key, is_cell](const std::string& text) {
              into[key] = is_cell ? "[" + text + "]" : text;
            },
            help)
        ->type_name(type);
  };
  const auto flag = [&](const char* name, Texts& into, const char* key, const char* json,
                        const char* help) {
    command->add_flag_callback(name, [&into, key, json] { into[key] = json; }, help);
  };
  const auto cells = [&](const char* name, const char* key) {
    const auto keep = [&a, key](const std::vector<std::string>& texts) {
      a.endpoint_rules[key] = "[[" + join(texts, "],[") + "]]";
    };
    command
        ->add_option_function<std::vector<std::string>>(
            name, keep, "The cells that this end of a path may lie in")
        ->type_name("ROW,COLUMN");
  };
  value("--accessible-cells", a.parameters, "accessible_cells", "N",
        "Stop carving at this count, or at a share such as 0.5");
  value("--max-tree-depth", a.parameters, "max_tree_depth", "N",
        "Carve no deeper than half this, or a share of twice the grid");
  value("-p,--p", a.parameters, "p", "SHARE", "Percolation: the chance that a passage opens");
  value("--start-coord", a.parameters, "start_coord", "ROW,COLUMN", "Where carving starts");
  flag("--no-forks", a.parameters, "do_forks", "false", "Carve one corridor");
  flag("--randomized-stack", a.parameters, "randomized_stack", "true",
       "Continue carving from a random cell, as gen_prim does");
  cells("--allowed-start", "allowed_start");
  cells("--allowed-end", "allowed_end");
  flag("--deadend-start", a.endpoint_rules, "deadend_start", "true", "Start in a dead end");
  flag("--deadend-end", a.endpoint_rules, "deadend_end", "true", "End in a dead end");
  flag("--endpoints-not-equal", a.endpoint_rules, "endpoints_not_equal", "true",
       "Never put the start and the end in one cell");
  flag("--drop-invalid", a.endpoint_rules, "except_on_no_valid_endpoint", "false",
       "Drop a maze with no endpoints that fit, and do not draw again");
}

}  // namespace

void add_maze(CLI::App& app, Action& action) {
  CommandGroup<MazeArguments> subcommands{
      app.add_subcommand("maze", "Make, inspect and convert maze-dataset's files"), action};
  subcommands.parent->require_subcommand(1)->footer(
      "Examples:\n  muzero maze generate --grid 10 --count 1000 -o mazes.zanj");
  MazeArguments& a = *subcommands.arguments;
  CLI::App* generate = subcommands.add(
      "generate", "Make solved mazes",
      "--grid 10 --count 1000 --generator gen_wilson -o mazes.zanj", &ToolCommands::maze_generate);
  CLI::App* info = subcommands.add("info", "Count and measure a file's mazes", "mazes.zanj",
                                   &ToolCommands::maze_info);
  CLI::App* show = subcommands.add("show", "Draw one maze",
                                   "mazes.zanj --index 3 --agent runs/maze -o maze.png --scale 16",
                                   &ToolCommands::maze_show);
  CLI::App* filter = subcommands.add("filter", "Apply filters in order",
                                     "mazes.zanj path_length=5 remove_duplicates -o long.zanj",
                                     &ToolCommands::maze_filter);
  CLI::App* convert =
      subcommands.add("convert", "Save in another form", "mazes.zanj --form full -o full.zanj",
                      &ToolCommands::maze_filter);
  for (CLI::App* command : {info, show, filter, convert})
    command->add_option("FILE", a.file, "A .zanj file")->required();
  filter->add_option("FILTER", a.filters, "NAME or NAME=VALUE[,VALUE], as maze-dataset names them")
      ->required();
  for (CLI::App* command : {generate, filter, convert}) {
    command->add_option("-o,--out", a.out, "The file to write")->required();
    command->add_option("--form", a.save.form, "full, minimal or minimal_soln_cat")
        ->capture_default_str();
    command->add_option("--arrays", a.save.arrays, "list, b64, hex or external")
        ->capture_default_str();
    command->add_flag("--old-tag", a.save.old_tag, "For maze-dataset 1.1.0 and earlier");
  }
  generate->add_option("--grid,--grid-n", a.grid, "The number of cells along each side")
      ->capture_default_str();
  generate->add_option("-n,--count,--n-mazes", a.count, "How many mazes to make")
      ->type_name("N")
      ->capture_default_str();
  generate->add_option("--generator", a.generator, join(maze::kGeneratorNames))
      ->capture_default_str();
  generate->add_option("--seed", a.seed, "The same seed gives the same mazes")
      ->capture_default_str();
  generate->add_option("--name", a.name, "The name that the dataset stores")->capture_default_str();
  generate->add_option("--threads", a.threads, "Every core by default")->check(CLI::Range(1, 4096));
  generate->add_flag("--held-out", a.held_out,
                     "Only walls that training on fresh mazes never sees");
  add_generator_options(generate, a);
  show->add_option("--index", a.index, "Counted from 0")->check(CLI::NonNegativeNumber);
  show->add_option("-o,--out", a.out, "Write a PNG, or text to a .txt");
  show->add_option("--scale", a.scale, "Pixels for each letter")->check(CLI::Range(1, 256));
  CLI::Option* agent =
      show->add_option("--agent", a.agent, "Draw this run's path in place of the solution");
  show->add_option("--simulations", a.simulations, "How many the agent searches for each move")
      ->needs(agent);
  show->add_flag("--no-solution", a.hide_solution, "Draw the walls alone")->excludes(agent);
}

void add_profile(CLI::App& app, Action& action) {
  CommandGroup<ProfileArguments> subcommands{
      app.add_subcommand("profile",
                         "Read cProfile dumps, pasted tables, notebooks and Chrome traces"),
      action};
  subcommands.parent->require_subcommand(1)->footer(
      "Examples:\n  muzero profile explain train.prof");
  ProfileArguments& a = *subcommands.arguments;
  CLI::App* top =
      subcommands.add("top", "List where the time goes", "train.prof --sort total --group package",
                      &ToolCommands::profile_top);
  CLI::App* diff =
      subcommands.add("diff", "Compare before with after", "before.prof after.prof --fail-above 10",
                      &ToolCommands::profile_diff);
  CLI::App* explain = subcommands.add("explain", "Say what is wrong, and how to fix it",
                                      "notebook.ipynb", &ToolCommands::profile_explain);
  CLI::App* view = subcommands.add("view", "Write an offline page", "trace.json -o profile.html",
                                   &ToolCommands::profile_view);
  CLI::App* convert = subcommands.add("convert", "Write a pstats dump, folded stacks or speedscope",
                                      "table.txt -o table.prof", &ToolCommands::profile_convert);
  for (CLI::App* command : {top, diff, explain, view, convert}) {
    command->add_option("FILE", a.files, "- is standard input")->required();
    command
        ->add_option("--pick", a.picks,
                     "Take only these profiles, counted from 1 through the files")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(1, 1'000'000));
    command->add_flag("--merge", a.merge,
                      command == diff ? "Add up the profiles within each of the two files"
                                      : "Add the profiles up");
  }
  for (CLI::App* command : {top, diff}) {
    command->add_option("--limit", a.limit, "How many rows; 0 is all")
        ->check(CLI::Range(0, 1'000'000'000))
        ->default_str(command == top ? "20" : "50");
    command->add_option("--filter", a.filter,
                        "Only names that hold this text; * stands for anything");
  }
  diff->preparse_callback([&a](size_t) { a.limit = 50; });
  top->add_option("--sort", a.sort, "The column to sort by")
      ->check(CLI::IsMember({"self", "total", "calls", "percall", "name", "tottime", "cumtime",
                             "cumulative", "ncalls"}));
  CLI::Option* group = top->add_option("--group", a.group, "Add up the rows that share this")
                           ->check(CLI::IsMember({"file", "package", "thread", "category"}));
  CLI::Option* callers =
      top->add_option("--callers", a.callers, "List who calls this function")->excludes(group);
  top->add_option("--callees", a.callees, "List what this function calls")
      ->excludes(group, callers);
  top->add_flag("--csv", a.csv, "Print CSV")->excludes("--json");
  diff->add_option("--fail-above", a.fail_above,
                   "Exit with 1 if the whole run is this many percent slower")
      ->check(CLI::Range(0.0, 1e9));
  diff->add_flag("--align", a.align, "Pair two traces' repeated slices by their order");
  diff->add_option("--map", a.mappings,
                   "Align these two names; * stands for anything; may be repeated")
      ->type_name("NAME=NAME")
      ->allow_extra_args(false);
  for (CLI::App* command : {view, convert})
    command->add_option("-o,--out", a.out, "The file to write; - is standard output")->required();
  convert->add_option("--to", a.format, "By default, from the file's ending")
      ->check(CLI::IsMember({"pstats", "folded", "speedscope"}));
}

}  // namespace muzero::cli
