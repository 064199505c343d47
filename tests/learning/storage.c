/* A storage that tests can look into, wear out and cut the power of. It replaces the library's. */
#include "model.h"

#include <string.h>

uint8_t storage[4096], is_stuck[sizeof storage];
uint32_t wear[sizeof storage];
/* The write that brings this to zero leaves `garbage`, and none is made after it. */
int32_t writes_left;
uint8_t garbage;

void model_storage_read(uint16_t address, void *bytes, uint16_t size)
{
    if (address < MODEL_STORAGE_START || (uint32_t)address + size > MODEL_STORAGE_END)
        __builtin_trap();
    memcpy(bytes, storage + address, size);
}

void model_storage_write(uint16_t address, const void *bytes, uint16_t size)
{
    if (address < MODEL_STORAGE_START || (uint32_t)address + size > MODEL_STORAGE_END)
        __builtin_trap();
    for (const uint8_t *byte = bytes; size && writes_left; size--, byte++, address++) {
        if (storage[address] == *byte || is_stuck[address])
            continue;
        storage[address] = --writes_left ? *byte : garbage;
        wear[address]++;
    }
}
