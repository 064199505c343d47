/* What firmware.c needs of a peer. Its inputs are scaled on the host, which costs it nothing. */
#pragma once

#include <stdint.h>

typedef READING model_input_t;

#define model_encode(feature, value) (value)

int16_t model_predict(const model_input_t *x);
