#include "arms.hpp"

int main() {
    six_sound_arms();
    // The draft that this arm rejects is its last, so nothing is left at which the loop could fail to stop.
    // clang-format off
    arm("stops at the first rejection",
        {{0, 0}, {{1, 0, 0}, {1, 0, 0}}, {{1, 0, 0}, {0, 1, 0}, {1, 0, 0}}, {.5, .5}, .5, 2, {0, 1}});
    // clang-format on
    return failures != 0;
}
