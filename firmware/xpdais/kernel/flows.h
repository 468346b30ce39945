/* The flows of the example: three workers, a sleeper, and four that misbehave. */

#pragma once

#include "kernel.h"

enum { WORKERS = 3, SLEEPER = WORKERS, FLOODER, HOARDER, THIEF, VANDAL };
enum { LEVELS = 5, FLOOD_SHARE = 20, HOARD = 2, NOTHING = 0xffffffff };

program worker, sleeper, flooder, hoarder, thief, vandal;

/* What a worker leaves in its page. */
struct tally {
    uint32_t fillers, sent, received, flood, gave_up;
};

struct board {
    uint32_t full_mailboxes, handle, theft_tried;
};
#define BOARD ((volatile struct board *)board_memory)

/* A flow whose expectation fails exits with the line's number. */
#define EXPECT(condition) do { if (!(condition)) return __LINE__; } while (0)
