// Clocks any design whose inputs are `clk`, `rst` and `stimulus`, and records it.

#include "Vtop.h"
#include "recorder.h"

struct Bench {
    VerilatedContext context;
    Vtop top{&context};
    Recorder recorder{context};
};

extern "C" {
Bench* bench_open() { return new Bench; }
void bench_close(Bench* bench) { delete bench; }
Recorder* bench_recorder(Bench* bench) { return &bench->recorder; }

// Bit 63 of a word is the reset. Returns the number of cycles run.
size_t bench_run(Bench* bench, const uint64_t* words, size_t cycles) {
    size_t cycle = 0;
    for (; cycle < cycles && !bench->recorder.full(); ++cycle) {
        bench->top.rst = words[cycle] >> 63;
        bench->top.stimulus = uint32_t(words[cycle]);
        bench->top.clk = 0;
        bench->top.eval();
        bench->recorder.sample();
        bench->top.clk = 1;
        bench->top.eval();
    }
    return cycle;
}
}
