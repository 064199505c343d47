/* Pushes the samples on standard input, and writes 32-bit numbers: each window's readings, then
 * what the push returned. It stands in for the model, so that it sees the readings unencoded.
 * The first argument is the smoothing of windows, or whether the samples are one marked take. */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"

static int32_t readings[MODEL_N_FEATURES];
static int was_encoded; /* Levels that are their own encoding go straight into the input. */

static void put(int32_t value)
{
    fwrite(&value, sizeof value, 1, stdout);
}

model_input_t model_encode_int(uint16_t feature, int32_t value)
{
    readings[feature] = value;
    was_encoded = 1;
    return 0;
}

/* Answers from -1, which is unknown, to 1. */
int16_t model_predict(const model_input_t *x)
{
    int32_t sum = 0;
    for (int i = 0; i < MODEL_N_FEATURES; i++) {
        int32_t reading = was_encoded ? readings[i] : x[i];
        put(reading);
        sum += reading & 255;
    }
    return (int16_t)(sum % 3 - 1);
}

int main(int argc, char **argv)
{
    union { float reals[MODEL_N_CHANNELS]; int32_t integers[MODEL_N_CHANNELS]; } sample;
    model_stream_t stream;
    model_stream_reset(&stream);
#ifdef MODEL_USUAL_TAKE
    if (atoi(argv[1]))
        model_event_begin(&stream);
#else
    model_stream_smooth(&stream, (uint8_t)atoi(argv[1]));
#endif
    while (fread(&sample, sizeof sample, 1, stdin)) {
        int16_t result =
            argc > 2 ? model_push_int(&stream, sample.integers) : model_push(&stream, sample.reals);
        if (result != MODEL_NOT_READY)
            put(result);
    }
#ifdef MODEL_USUAL_TAKE
    if (atoi(argv[1]))
        put(model_event_end(&stream));
#endif
    return 0;
}
