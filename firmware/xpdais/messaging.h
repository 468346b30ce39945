/* Bounded message passing: one API, built as one of several variants.
 *
 * A flow is the hart of the same number. One hart sets up an epoch and its edges; after a
 * barrier() each hart joins, and keeps its `msg_flow` and `msg_edge`s in local variables, where a
 * variant may hold its indices in registers. Every variant enforces the guards of the reference
 * VM, and answers with the codes of Xpdais. */

#pragma once

#include <pdais.h>
#include <xpdais.h>

#define MSG_INLINE static inline __attribute__((always_inline))
#define MSG_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define MSG_UNROLLED _Pragma("clang loop unroll(full)")

typedef uint32_t msg_code; /* an XPDAIS_CODE_ */
#define MSG_OK XPDAIS_CODE_OK

/* The words in one batch: a constant, so that they can stay in registers. */
#ifndef MSG_BATCH
#define MSG_BATCH 8
#endif

typedef struct msg_flow msg_flow;
typedef struct msg_edge msg_edge;

/* Opens a flow for each hart, and an epoch in which each of them may draw all the credit. Every
 * hart must have made its last call of the previous epoch: put a barrier() before it. */
static inline msg_code msg_begin(uint32_t credit, uint32_t max_hops);
static inline msg_code msg_admit(unsigned source, unsigned target);
static inline msg_code msg_revoke(unsigned source, unsigned target);
/* Sets how many more credits a flow may draw. */
static inline msg_code msg_grant(unsigned flow, uint32_t share);
static inline msg_code msg_seal(void);
/* Waits until the sealed epoch has drained, and closes it. The caller must hold no message. */
static inline msg_code msg_quiesce(void);
/* The credit spent in the latest epoch. */
static inline uint32_t msg_spent(void);

/* A `msg_flow` and its edges last for one epoch. Join again only when holding no message. */
MSG_INLINE msg_flow msg_join(void);
/* At most one `msg_edge` for a target may be in use at a time. */
MSG_INLINE msg_edge msg_edge_to(msg_flow *flow, unsigned target);

/* Waits for room, unless the flow's own mailbox is full too: then it answers MAILBOX_FULL, and
 * the caller must make room with msg_keep(). */
MSG_INLINE msg_code msg_send(msg_flow *flow, msg_edge *edge, uint32_t word);
/* Acknowledges all that the flow holds, waits for a message, and holds that one. */
MSG_INLINE msg_code msg_recv(msg_flow *flow, uint32_t *word);
/* Receives and holds one more message, acknowledging none. It never waits. */
MSG_INLINE msg_code msg_keep(msg_flow *flow, uint32_t *word);
MSG_INLINE void msg_ack(msg_flow *flow);
/* The flow that sent the last message received. */
MSG_INLINE unsigned msg_source(const msg_flow *flow);

/* Each moves MSG_BATCH words, or stops at the first refusal; `*count` is how many it moved.
 * A received batch is acknowledged at once, so it cannot be the cause of further messages. */
MSG_INLINE msg_code msg_send_batch(msg_flow *flow, msg_edge *edge, const uint32_t *words,
                                   unsigned *count);
MSG_INLINE msg_code msg_recv_batch(msg_flow *flow, uint32_t *words, unsigned *count);

#ifndef MSG_VARIANT
#define MSG_VARIANT "opcode.h"
#endif
#include MSG_VARIANT
