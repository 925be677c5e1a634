#include "arms.hpp"

int main() {
    six_sound_arms();
    // The first draft is rejected, and the second would be accepted if the loop went on.
    // clang-format off
    arm("stops at the first rejection",
        {{0, 0}, {{1, 0, 0}, {1, 0, 0}}, {{0, 1, 0}, {1, 0, 0}, {1, 0, 0}}, {.5, .5}, .5, 1, {1}});
    // clang-format on
    return failures != 0;
}
