// Two VexRiscvs that share a unit on their CFU buses.
module pair (input clk, input rst, output done);
    wire [1:0] finished;
    assign done = &finished;

    for (genvar h = 0; h < 2; h = h + 1) begin : hart
        wire fetching, accessing, write, cmd_valid, cmd_ready, rsp_valid, rsp_ready;
        wire [3:0] lanes;
        wire [9:0] function_id;
        wire [29:0] fetch_word, data_word;
        wire [31:0] fetch_data, wdata, rdata, rs1, rs2, rd;

        VexRiscv core (
            .clk, .reset(rst), .externalResetVector(32'h80000000),
            .timerInterrupt(0), .softwareInterrupt(0), .externalInterruptArray(0),
            .iBusWishbone_STB(fetching), .iBusWishbone_ACK(fetching), .iBusWishbone_ERR(0),
            .iBusWishbone_ADR(fetch_word), .iBusWishbone_DAT_MISO(fetch_data),
            .dBusWishbone_STB(accessing), .dBusWishbone_ACK(accessing), .dBusWishbone_ERR(0),
            .dBusWishbone_ADR(data_word), .dBusWishbone_WE(write), .dBusWishbone_SEL(lanes),
            .dBusWishbone_DAT_MOSI(wdata), .dBusWishbone_DAT_MISO(rdata),
            .CfuPlugin_bus_cmd_valid(cmd_valid), .CfuPlugin_bus_cmd_ready(cmd_ready),
            .CfuPlugin_bus_cmd_payload_function_id(function_id),
            .CfuPlugin_bus_cmd_payload_inputs_0(rs1), .CfuPlugin_bus_cmd_payload_inputs_1(rs2),
            .CfuPlugin_bus_rsp_valid(rsp_valid), .CfuPlugin_bus_rsp_ready(rsp_ready),
            .CfuPlugin_bus_rsp_payload_outputs_0(rd)
        );
        board #(h) board (
            .clk, .fetch_addr({fetch_word, 2'b0}), .fetch_data, .addr({data_word, 2'b0}),
            .wdata, .wstrb(accessing && write ? lanes : 0), .rdata, .done(finished[h])
        );
    end

`define CFU(h) \
    .hosts__``h``__cmd_valid(hart[h].cmd_valid), .hosts__``h``__cmd_ready(hart[h].cmd_ready), \
    .hosts__``h``__cmd_function_id(hart[h].function_id), \
    .hosts__``h``__cmd_inputs_0(hart[h].rs1), .hosts__``h``__cmd_inputs_1(hart[h].rs2), \
    .hosts__``h``__rsp_valid(hart[h].rsp_valid), .hosts__``h``__rsp_ready(hart[h].rsp_ready), \
    .hosts__``h``__rsp_outputs_0(hart[h].rd)
    xpdais_cfu on_cfu (.clk, .rst, `CFU(0), `CFU(1));
endmodule
