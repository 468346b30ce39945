/* The registers of board.v. */

#pragma once

#define BOARD(word) (((volatile uint32_t *)0xf0000000)[word])
#define BOARD_HART_ID BOARD(0)
#define BOARD_CYCLE BOARD(1)
#define BOARD_REPORT BOARD(2)
#define BOARD_EXIT BOARD(3)
