/* In assembly, since a C array may hold no more than 32,767 bytes. */
    .section .progmem.data, "a", @progbits
    .global tables
tables:
    .incbin "tables.bin"
