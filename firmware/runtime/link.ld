/* Code at the start of memory, where harts can fetch it; then data, the heap and the stacks.
 * The build defines __code_base, __data_base, __memory_end, __stack_bytes and __harts. */

OUTPUT_ARCH(riscv)
ENTRY(_start)
EXTERN(tohost)

PHDRS {
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
    tls PT_TLS;
}

SECTIONS {
    .text __code_base : { KEEP(*(.text.init)) *(.text .text.*) } :text

    /* Code that is too long pushes the data along, and the loader says so. */
    .tohost MAX(ALIGN(64), __data_base) : { KEEP(*(.tohost)) } :data
    .rodata : { *(.rodata .rodata.*) } :data
    .init_array : ALIGN(4) {
        __preinit_array_start = .;
        KEEP(*(.preinit_array))
        __preinit_array_end = .;
        __init_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*) .init_array))
        __init_array_end = .;
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*) .fini_array))
        __fini_array_end = .;
    } :data
    .tdata : ALIGN(64) { *(.tdata .tdata.*) } :data :tls
    .tbss : { *(.tbss .tbss.*) } :data :tls
    .data : { *(.data .data.*) } :data
    .sdata : {
        __global_pointer$ = . + 0x800;
        *(.srodata .srodata.* .sdata .sdata.*)
    } :data
    .bss : { *(.sbss .sbss.* .bss .bss.* COMMON) } :data

    __heap_start = ALIGN(16);
    __heap_end = __memory_end - __harts * __stack_bytes;

    __tdata_start = ADDR(.tdata);
    __tdata_bytes = SIZEOF(.tdata);
    __tls_bytes = ALIGN(SIZEOF(.tdata) + ALIGNOF(.tbss) + SIZEOF(.tbss), 64);
    __tls_mask = ~(MAX(64, MAX(ALIGNOF(.tdata), ALIGNOF(.tbss))) - 1) & 0xffffffff;

    /DISCARD/ : { *(.eh_frame .eh_frame_hdr) }
}
