#include "env/object_tracker.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace muzero {
namespace {

using Track = ObjectTracker::Track;

/// An object that touches another of its colour merges with it on the screen, and usually reappears
/// within this many moves.
constexpr int kMostMovesUnseen = 2;
/// A sprite that stands still for this many moves becomes scenery. Each move in which it travels
/// delays that by as many moves again, up to kMaxActivity.
constexpr int kStillMovesToScenery = 16;
constexpr int kMaxActivity = 400;

/// These two differences are 0 for sprites that look alike, and at most 1.
float color_difference(const Sprite& a, const Sprite& b) {
  float sum = 0;
  for (size_t i = 0; i < a.color.size(); ++i) sum += std::abs(a.color[i] - b.color[i]);
  return std::min(sum / 128, 1.0F);
}
float area_difference(const Sprite& a, const Sprite& b) {
  return std::abs(a.area - b.area) / std::max(a.area, b.area);
}

/// The cost of matching a sprite to a track, in pixels. An object may change its colour or its
/// size, but rarely both at once.
float mismatch(const Track& track, const Sprite& sprite) {
  constexpr float kColorWeight = 12, kAreaWeight = 8, kBothWeight = 48;
  const Sprite& last = track.sprite;
  const auto moves = static_cast<float>(track.moves_unseen + 1);
  const float x = sprite.x - last.x, y = sprite.y - last.y;
  const ObjectTracker::Velocity& velocity = track.velocities[0];
  const float if_it_stopped = std::abs(x) + std::abs(y);
  const float if_it_went_on = std::abs(x - moves * velocity.x) + std::abs(y - moves * velocity.y);
  const float color = color_difference(sprite, last), area = area_difference(sprite, last);
  return std::min(if_it_stopped, if_it_went_on) + kColorWeight * color + kAreaWeight * area +
         kBothWeight * color * area;
}

void move_to(const Sprite& sprite, Track& track) {
  const Sprite& last = track.sprite;
  const auto moves = static_cast<float>(track.moves_unseen + 1);
  track.velocities = {
      {{(sprite.x - last.x) / moves, (sprite.y - last.y) / moves}, track.velocities[0]}};
  // Opposite edges must go the same way, which they do not when a digit changes or a bar shrinks.
  const bool travelled = (sprite.left - last.left) * (sprite.right - last.right) > 0 ||
                         (sprite.top - last.top) * (sprite.bottom - last.bottom) > 0;
  track.activity =
      std::clamp(track.activity + (travelled ? kStillMovesToScenery : -1), 0, kMaxActivity);
  track.age = std::min(track.age + 1, kStillMovesToScenery);
  track.moves_unseen = 0;
  track.sprite = sprite;
}

bool is_valid(const Track& track, const Picture& screen) {
  const Sprite& sprite = track.sprite;
  const auto is_within = [](auto value, int least, int most) {
    return value >= least && value <= most;
  };
  const auto is_possible = [&](const ObjectTracker::Velocity& velocity) {
    return is_within(std::abs(velocity.x), 0, screen.width) &&
           is_within(std::abs(velocity.y), 0, screen.height);
  };
  return is_within(sprite.left, 0, screen.width) &&
         is_within(sprite.right, sprite.left + 1, screen.width) &&
         is_within(sprite.top, 0, screen.height) &&
         is_within(sprite.bottom, sprite.top + 1, screen.height) &&
         is_within(sprite.x, sprite.left, sprite.right) &&
         is_within(sprite.y, sprite.top, sprite.bottom) &&
         is_within(sprite.area, 1, sprite.width() * sprite.height()) &&
         std::ranges::all_of(sprite.color, [&](float part) { return is_within(part, 0, 255); }) &&
         std::ranges::all_of(track.velocities, is_possible) &&
         is_within(track.moves_unseen, 0, kMostMovesUnseen) &&
         is_within(track.age, 0, kStillMovesToScenery) &&
         is_within(track.activity, 0, kMaxActivity);
}

}  // namespace

void ObjectTracker::start(Picture screen) {
  scenery_ = std::move(screen);
  tracks_.clear();
}

void ObjectTracker::update(Picture screen, const Picture* frame_before) {
  follow(find_sprites(screen, frame_before, scenery_));
  update_scenery(std::move(screen));
}

std::vector<Track> ObjectTracker::objects() const {
  // Sprites with few look-alikes, such as the player and its shots, come first, so that a swarm of
  // enemies cannot push them out of the table.
  std::vector<std::tuple<ptrdiff_t, int, const Track*>> ranking;
  for (const Track& track : tracks_) {
    const auto looks_alike = [&](const Track& other) {
      return color_difference(track.sprite, other.sprite) < 0.25F &&
             area_difference(track.sprite, other.sprite) < 0.5F;
    };
    if (track.activity > 0)
      ranking.emplace_back(std::ranges::count_if(tracks_, looks_alike), -track.activity, &track);
  }
  std::ranges::sort(ranking);
  std::vector<Track> objects;
  objects.reserve(ranking.size());
  for (const auto& entry : ranking) objects.push_back(*std::get<const Track*>(entry));
  return objects;
}

/// Pairs tracks with sprites greedily, the likeliest pair first.
void ObjectTracker::follow(const std::vector<Sprite>& sprites) {
  constexpr float kMostMismatch = 36;
  std::vector<std::tuple<float, size_t, size_t>> pairs;
  for (size_t track = 0; track < tracks_.size(); ++track) {
    for (size_t sprite = 0; sprite < sprites.size(); ++sprite) {
      const float cost = mismatch(tracks_[track], sprites[sprite]);
      if (cost < kMostMismatch) pairs.emplace_back(cost, track, sprite);
    }
  }
  std::ranges::sort(pairs);
  std::vector<bool> is_found(tracks_.size()), is_taken(sprites.size());
  for (const auto& [cost, track, sprite] : pairs) {
    if (is_found[track] || is_taken[sprite]) continue;
    is_found[track] = is_taken[sprite] = true;
    move_to(sprites[sprite], tracks_[track]);
  }

  for (size_t track = 0; track < tracks_.size(); ++track) {
    if (!is_found[track]) ++tracks_[track].moves_unseen;
  }
  std::erase_if(tracks_, [](const Track& track) {
    return track.moves_unseen > kMostMovesUnseen ||
           (track.age == kStillMovesToScenery && track.activity == 0);
  });
  for (size_t sprite = 0; sprite < sprites.size(); ++sprite) {
    if (!is_taken[sprite]) tracks_.push_back({sprites[sprite]});
  }
}

void ObjectTracker::update_scenery(Picture screen) {
  for (const Track& track : tracks_) {
    const Sprite& sprite = track.sprite;
    for (size_t y = sprite.top; y < static_cast<size_t>(sprite.bottom); ++y) {
      const size_t at = 3 * (y * screen.width + sprite.left);
      std::copy_n(&scenery_.rgb[at], 3 * sprite.width(), &screen.rgb[at]);
    }
  }
  scenery_ = std::move(screen);
}

void ObjectTracker::restore(ByteReader& reader, int width, int height) {
  scenery_ = {width, height};
  reader(scenery_.rgb, tracks_);
  require_stored(scenery_.rgb.size() == size_t{3} * width * height &&
                     std::ranges::all_of(
                         tracks_, [&](const Track& track) { return is_valid(track, scenery_); }),
                 "a game's objects");
}

}  // namespace muzero
