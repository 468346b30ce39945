// What both simulators watch for: HTIF writes, region markers, and harts that can go no further.
// `simulator.py` reads `Watcher::Shared` and mirrors the enumerations.

#pragma once

#include <cstdint>

#include "platform.h"

enum Stop : int { LIMIT, HOST, STUCK, REFERENCE_FAILED, DIFFERENT };
enum Wait : uint32_t { NOTHING, MEMORY, DIVIDER, UNIT, INTERRUPT, WATCH, TRAPS };

// What one of the SoC's harts did in a cycle, for Spike to follow.
struct Event {
    enum Kind : uint32_t { RETIRED, TRAPPED, INTERRUPTED, COUNTED_DOWN } kind;
    uint32_t cycle, hart, pc, insn;
    uint32_t value;  // what rd was given, or the interrupt's cause
};

class Watcher {
public:
    struct Hart {
        uint64_t instret;
        uint32_t pc, insn, wait;
        uint32_t trap_pc;  // where the latest run of traps began
    };
    struct Shared {
        uint64_t cycle, region_begin, region_end;  // 0: no such marker yet
        uint32_t tohost;
        Hart harts[MAX_HARTS];
    } shared{};

    void retired(int index, uint32_t pc, uint32_t insn) {
        Hart& hart = shared.harts[index];
        if (pc != last_pc_[index]) still_ = 0;  // a jump to itself is no progress
        last_pc_[index] = hart.pc = pc;
        hart.insn = insn;
        hart.wait = NOTHING;
        ++hart.instret;
        if (insn == REGION_BEGIN && !shared.region_begin) shared.region_begin = shared.cycle + 1;
        if (insn == REGION_END) shared.region_end = shared.cycle;
    }

    void trapped(int index, uint32_t pc) {
        Hart& hart = shared.harts[index];
        if (hart.wait != TRAPS) hart.trap_pc = pc;
        hart.pc = pc;
        hart.wait = TRAPS;
    }

    void waits(int index, uint32_t pc, uint32_t insn, uint32_t reason) {
        Hart& hart = shared.harts[index];
        hart.pc = pc;
        hart.insn = insn;
        hart.wait = reason;
    }

    // Time alone may yet change something.
    void timed() { still_ = 0; }

    void wrote(uint32_t address) {
        const uint32_t word = (address - shared.tohost) / 4;
        if (word < 2) halves_ |= 1 << word;
    }

    // RV32 writes `tohost` in two halves, in either order, and some programs write only one.
    Stop end_cycle() {
        ++shared.cycle;
        if (halves_ && (halves_ == 3 || ++half_written_ > PATIENCE)) {
            halves_ = half_written_ = still_ = 0;
            return HOST;
        }
        return ++still_ > 4 * PATIENCE ? STUCK : LIMIT;
    }

private:
    static constexpr unsigned PATIENCE = 1024;  // far beyond any wait for memory or the divider

    uint32_t last_pc_[MAX_HARTS]{};
    unsigned halves_ = 0, half_written_ = 0, still_ = 0;
};
