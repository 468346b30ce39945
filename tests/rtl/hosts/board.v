// What each hart has to itself: a RAM that holds the program, and the registers of board.h.
// It answers in the cycle of the request.
module board #(parameter HART = 0) (
    input clk,
    input [31:0] fetch_addr,
    output [31:0] fetch_data,
    input [31:0] addr,
    input [31:0] wdata,
    input [3:0] wstrb,
    output [31:0] rdata,
    output reg done = 0
);
    localparam HART_ID = 32'hf0000000, CYCLE = 32'hf0000004;
    localparam REPORT = 32'hf0000008, EXIT = 32'hf000000c;

    reg [31:0] ram[0:16383];
    reg [31:0] cycle = 0;
    initial $readmemh("program.hex", ram);

    assign fetch_data = ram[fetch_addr[15:2]];
    assign rdata = addr == HART_ID ? HART : addr == CYCLE ? cycle : ram[addr[15:2]];

    always @(posedge clk) begin
        cycle <= cycle + 1;
        for (integer n = 0; n < 4; n = n + 1)
            if (wstrb[n] && addr[31:28] == 4'h8) ram[addr[15:2]][8*n+:8] <= wdata[8*n+:8];
        if (wstrb && addr == REPORT) $display("report%0d %0d", HART, wdata);
        if (wstrb && addr == EXIT) begin
            $display("exit%0d %0d", HART, wdata);
            done <= 1;
        end
    end
endmodule
