/* Motion search: finds the place in a frame that looks most like a 16 x 16 block.
 * Candidates are a row or a word apart, so every variant can load four pixels at a time. */

#include <pdais.h>
#include <stdio.h>
#include <xsad.h>

enum { BLOCK_ROWS = 16, BLOCK_WORDS = 4, ROWS = 20, WORDS = 8, TRUE_ROW = 3, TRUE_WORD = 2 };

static uint32_t frame[ROWS][WORDS], block[BLOCK_ROWS][BLOCK_WORDS];

#if XSAD
static inline uint32_t sad4(const uint32_t *a, const uint32_t *b) { return xsad_sad4(*a, *b); }
static inline uint32_t total(uint32_t sum) { return sum; }

#elif PACKED
/* Two pixels at a time, each in a 16-bit lane with a guard bit that catches its borrow. */
static inline uint32_t sad2(uint32_t a, uint32_t b) {
    uint32_t difference = (a | 0xff00ff00) - (b & 0x00ff00ff);
    uint32_t borrowed = ~difference >> 8 & 0x00010001;
    return ((difference ^ borrowed * 0xff) & 0x00ff00ff) + borrowed;
}
static inline uint32_t sad4(const uint32_t *a, const uint32_t *b) {
    return sad2(*a, *b) + sad2(*a >> 8, *b >> 8);
}
static inline uint32_t total(uint32_t sum) { return (sum & 0xffff) + (sum >> 16); }

#else
static inline uint32_t sad4(const uint32_t *a, const uint32_t *b) {
    const uint8_t *left = (const uint8_t *)a, *right = (const uint8_t *)b;
    uint32_t sum = 0;
    for (int n = 0; n < 4; n++) sum += __builtin_abs(left[n] - right[n]);
    return sum;
}
static inline uint32_t total(uint32_t sum) { return sum; }
#endif

int main(void) {
    if (hart_id()) return 0;

    uint32_t noise = 1;
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < WORDS; x++) frame[y][x] = noise = noise * 1664525 + 1013904223;
    /* A copy from the frame, with every pixel off by one. */
    for (int y = 0; y < BLOCK_ROWS; y++)
        for (int x = 0; x < BLOCK_WORDS; x++)
            block[y][x] = frame[TRUE_ROW + y][TRUE_WORD + x] ^ 0x01010101;

    region_begin();
    uint32_t best = UINT32_MAX, all = 0;
    int best_row = 0, best_word = 0;
    for (int row = 0; row <= ROWS - BLOCK_ROWS; row++)
        for (int word = 0; word <= WORDS - BLOCK_WORDS; word++) {
            uint32_t sum = 0;
#pragma clang loop unroll_count(2)
            for (int y = 0; y < BLOCK_ROWS; y++)
                for (int x = 0; x < BLOCK_WORDS; x++)
                    sum += sad4(&frame[row + y][word + x], &block[y][x]);
            all += sum = total(sum);
            if (sum < best) best = sum, best_row = row, best_word = word;
        }
    best = opaque(best), all = opaque(all);
    region_end();

    printf("{\"row\": %d, \"word\": %d, \"all\": %u}\n", best_row, best_word, (unsigned)all);
    return best_row != TRUE_ROW || best_word != TRUE_WORD || best != 16 * 16;
}
