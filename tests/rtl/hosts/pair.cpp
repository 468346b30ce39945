// Clocks a pair of cores until they are done. Exits with 1 if they never are.

#include "Vtop.h"

int main() {
    constexpr int RESET_CYCLES = 8, MAX_CYCLES = 200'000;
    Vtop top;
    for (int cycle = 0; cycle < MAX_CYCLES; cycle++) {
        top.rst = cycle < RESET_CYCLES;
        top.clk = 0, top.eval();
        top.clk = 1, top.eval();
        if (top.done) return 0;
    }
    return 1;
}
