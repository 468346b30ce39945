// Two PicoRV32s that share one unit on PCPI, and another behind a window at 0xe0000000.
module pair (input clk, input rst, output done);
    wire [1:0] finished, trap;
    assign done = &finished || |trap;

    for (genvar h = 0; h < 2; h = h + 1) begin : hart
        wire mem_valid, window_ready, pcpi_valid, pcpi_wr, pcpi_wait, pcpi_ready;
        wire [3:0] wstrb;
        wire [31:0] addr, wdata, board_rdata, window_rdata, pcpi_insn, pcpi_rs1, pcpi_rs2, pcpi_rd;
        wire in_window = addr[31:28] == 4'he;

        picorv32 #(.ENABLE_PCPI(1), .BARREL_SHIFTER(1), .PROGADDR_RESET(32'h80000000)) core (
            .clk, .resetn(!rst), .trap(trap[h]), .irq(0),
            .mem_valid, .mem_addr(addr), .mem_wdata(wdata), .mem_wstrb(wstrb),
            .mem_ready(mem_valid && (!in_window || window_ready)),
            .mem_rdata(in_window ? window_rdata : board_rdata),
            .pcpi_valid, .pcpi_insn, .pcpi_rs1, .pcpi_rs2,
            .pcpi_wr, .pcpi_rd, .pcpi_wait, .pcpi_ready
        );
        board #(h) board (
            .clk, .addr, .wdata, .wstrb(mem_valid ? wstrb : 0), .rdata(board_rdata),
            .done(finished[h])
        );
        always @(posedge trap[h]) $display("trap%0d 1", h);
    end

`define PCPI(h) \
    .hosts__``h``__valid(hart[h].pcpi_valid), .hosts__``h``__insn(hart[h].pcpi_insn), \
    .hosts__``h``__rs1(hart[h].pcpi_rs1), .hosts__``h``__rs2(hart[h].pcpi_rs2), \
    .hosts__``h``__wr(hart[h].pcpi_wr), .hosts__``h``__rd(hart[h].pcpi_rd), \
    .hosts__``h``__wait(hart[h].pcpi_wait), .hosts__``h``__ready(hart[h].pcpi_ready)
    xpdais_pcpi on_pcpi (.clk, .rst, `PCPI(0), `PCPI(1));

`define WINDOW(h) \
    .hosts__``h``__valid(hart[h].mem_valid && hart[h].in_window), \
    .hosts__``h``__write(|hart[h].wstrb), .hosts__``h``__addr(hart[h].addr[15:2]), \
    .hosts__``h``__wdata(hart[h].wdata), .hosts__``h``__rdata(hart[h].window_rdata), \
    .hosts__``h``__ready(hart[h].window_ready)
    xpdais_mmio on_bus (.clk, .rst, `WINDOW(0), `WINDOW(1));
endmodule
