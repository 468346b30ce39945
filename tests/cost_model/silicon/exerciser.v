// A little of everything that synthesis must get right, driven by a random `stimulus`.

module accumulator (input clk, rst, enable, input [15:0] step, output reg [15:0] total = 0);
  always @(posedge clk)
    if (rst) total <= 16'h00a5;
    else if (enable) total <= total + step;
endmodule

module exerciser (
  input clk, rst,
  input [31:0] stimulus,
  output [15:0] result,
  output [15:0] watched
);
  wire [15:0] total;
  accumulator sum (clk, rst, stimulus[16], stimulus[15:0], total);

  // Three words, so that one address reads nothing.
  reg [7:0] words [0:2];
  always @(posedge clk) if (stimulus[17] && stimulus[19:18] != 3) words[stimulus[19:18]] <= total[7:0];

  reg [15:0] product = 0;
  wire [7:0] word = words[stimulus[21:20]];
  always @(posedge clk) product <= word * stimulus[31:24];

  // Equal registers, which share flip-flops; and one too narrow to be worth a clock gate.
  reg [1:0] twin = 0, other_twin = 0, narrow = 0;
  always @(posedge clk) begin
    twin <= stimulus[1:0];
    other_twin <= stimulus[1:0];
    if (stimulus[22]) narrow <= twin + other_twin[0];
  end

  // Set by the reset, though a library may only have flip-flops that are cleared.
  reg [1:0] preset = 0;
  always @(posedge clk or posedge rst) if (rst) preset <= 2'b01; else preset <= preset + narrow;

  reg [15:0] cycles = 0;
  always @(posedge clk) cycles <= cycles + 1;

  assign result = product ^ total ^ preset;
  assign watched = cycles;
endmodule
