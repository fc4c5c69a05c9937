// A blob is a connected region of one colour. A sprite is one blob, or several that adjoin.

#include "env/sprites.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

namespace muzero {
namespace {

constexpr int kWidest = 48, kTallest = 64;  // anything larger is scenery
constexpr size_t kMostBlobs = 512;          // bounds the time for a screen of noise

/// Pixels of one colour that lie side by side in a line.
struct Run {
  int y, begin, end;
  std::array<uint8_t, 3> color;
};

/// The end of the pixels from `begin` on that have its colour. Each byte of such a run equals the
/// one three before it, so eight can be compared at once.
int end_of_run(const uint8_t* line, int begin, int width) {
  constexpr int kAtOnce = 8;
  int byte = 3 * (begin + 1);
  while (byte + kAtOnce <= 3 * width && std::memcmp(line + byte, line + byte - 3, kAtOnce) == 0)
    byte += kAtOnce;
  while (byte < 3 * width && line[byte] == line[byte - 3]) ++byte;
  return byte / 3;
}

/// The runs of a picture in reading order, without those of its commonest colour.
std::vector<Run> foreground_runs(const Picture& picture) {
  std::vector<Run> runs;
  std::map<std::array<uint8_t, 3>, int> areas;
  for (int y = 0; y < picture.height; ++y) {
    const uint8_t* line = &picture.rgb[size_t{3} * y * picture.width];
    for (int x = 0; x < picture.width; x = runs.back().end) {
      const uint8_t* pixel = line + ptrdiff_t{3} * x;
      runs.push_back({y, x, end_of_run(line, x, picture.width), {pixel[0], pixel[1], pixel[2]}});
      areas[runs.back().color] += runs.back().end - x;
    }
  }
  const auto area_of = [](const auto& entry) { return entry.second; };
  const auto backdrop = std::ranges::max_element(areas, {}, area_of)->first;
  std::erase_if(runs, [&](const Run& run) { return run.color == backdrop; });
  return runs;
}

/// For each run, the first run of its blob, by union-find. Runs that meet at a corner touch.
std::vector<size_t> connect(const std::vector<Run>& runs) {
  std::vector<size_t> parents(runs.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](size_t run) {
    while (parents[run] != run) run = parents[run] = parents[parents[run]];
    return run;
  };
  size_t first = 0;  // the first run that can still touch a later one
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = runs[i];
    while (std::pair(runs[first].y, runs[first].end) < std::pair(run.y - 1, run.begin)) ++first;
    for (size_t above = first; runs[above].y < run.y && runs[above].begin <= run.end; ++above) {
      if (runs[above].color != run.color) continue;
      const size_t one = root_of(above), other = root_of(i);
      parents[std::max(one, other)] = std::min(one, other);
    }
  }
  for (size_t& parent : parents) parent = parents[parent];
  return parents;
}

Sprite sprite_of(const Run& run) {
  Sprite sprite{run.y, run.begin, run.y + 1, run.end};
  sprite.area = static_cast<float>(run.end - run.begin);
  sprite.x = static_cast<float>(run.begin + run.end) / 2;
  sprite.y = static_cast<float>(run.y) + 0.5F;
  std::ranges::copy(run.color, sprite.color.begin());
  return sprite;
}

Sprite joined(const Sprite& a, const Sprite& b) {
  Sprite both{std::min(a.top, b.top), std::min(a.left, b.left), std::max(a.bottom, b.bottom),
              std::max(a.right, b.right), a.area + b.area};
  const auto mean = [&](float of_a, float of_b) {
    return of_a + (of_b - of_a) * b.area / both.area;
  };
  both.x = mean(a.x, b.x);
  both.y = mean(a.y, b.y);
  std::ranges::transform(a.color, b.color, both.color.begin(), mean);
  return both;
}

bool is_small(const Sprite& sprite) {
  return sprite.width() <= kWidest && sprite.height() <= kTallest;
}

int pixels_unlike(const Picture& scenery, const Run& run) {
  int count = 0;
  for (size_t x = run.begin; x < static_cast<size_t>(run.end); ++x) {
    const uint8_t* pixel = &scenery.rgb[3 * (static_cast<size_t>(run.y) * scenery.width + x)];
    count += std::equal(run.color.begin(), run.color.end(), pixel) ? 0 : 1;
  }
  return count;
}

/// Finds the small blobs that differ from the scenery in more than a tenth of their pixels.
std::vector<Sprite> find_blobs(const Picture& screen, const Picture& scenery) {
  constexpr float kLeastNewShare = 0.1F;
  const std::vector<Run> runs = foreground_runs(screen);
  const std::vector<size_t> firsts = connect(runs);
  std::vector<Sprite> blobs(runs.size());
  for (size_t i = 0; i < runs.size(); ++i)
    blobs[firsts[i]] =
        firsts[i] == i ? sprite_of(runs[i]) : joined(blobs[firsts[i]], sprite_of(runs[i]));
  std::vector<int> new_pixels(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    if (is_small(blobs[firsts[i]])) new_pixels[firsts[i]] += pixels_unlike(scenery, runs[i]);
  }
  std::vector<Sprite> found;
  for (size_t i = 0; i < runs.size() && found.size() < kMostBlobs; ++i) {
    if (static_cast<float>(new_pixels[i]) > kLeastNewShare * blobs[i].area)
      found.push_back(blobs[i]);
  }
  return found;
}

/// The columns or lines between two boxes. It is negative where they share some.
int gap_across(const Sprite& a, const Sprite& b) {
  return std::max(a.left - b.right, b.left - a.right);
}
int gap_down(const Sprite& a, const Sprite& b) {
  return std::max(a.top - b.bottom, b.top - a.bottom);
}

/// The Atari 2600 gives a sprite one colour in each scan line. So blobs of two colours that share a
/// line are two sprites, however close they come.
bool are_one_sprite(const Sprite& a, const Sprite& b) {
  return gap_across(a, b) <= 2 && gap_down(a, b) <= 1 &&
         (a.color == b.color || gap_down(a, b) >= 0);
}

std::vector<Sprite> assemble(std::vector<Sprite> blobs) {
  std::vector<Sprite> sprites;
  while (!blobs.empty()) {
    std::vector parts{blobs.back()};
    blobs.pop_back();
    Sprite& sprite = sprites.emplace_back(parts[0]);
    for (size_t part = 0; part < parts.size(); ++part) {
      std::erase_if(blobs, [&](const Sprite& blob) {
        if (!are_one_sprite(parts[part], blob) || !is_small(joined(sprite, blob))) return false;
        sprite = joined(sprite, blob);
        parts.push_back(blob);
        return true;
      });
    }
  }
  return sprites;
}

}  // namespace

std::vector<Sprite> find_sprites(const Picture& screen, const Picture* frame_before,
                                 const Picture& scenery) {
  constexpr int kReach = 4;  // how far from its box a sprite may get in one frame
  std::vector<Sprite> sprites = assemble(find_blobs(screen, scenery));
  if (frame_before == nullptr) return sprites;
  std::vector<Sprite> flickering = assemble(find_blobs(*frame_before, scenery));
  std::erase_if(flickering, [&](const Sprite& old) {
    return std::ranges::any_of(sprites, [&](const Sprite& now) {
      const bool is_near = std::max(gap_across(old, now), gap_down(old, now)) <= kReach;
      return is_near && (now.color == old.color || std::abs(now.area - old.area) <= old.area / 2);
    });
  });
  sprites.insert(sprites.end(), flickering.begin(), flickering.end());
  return sprites;
}

}  // namespace muzero
