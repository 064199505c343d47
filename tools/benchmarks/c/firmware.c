/* The least that a firmware can do with a classifier: read a row, encode it, predict, answer.
 * READING is the type of a raw value, and ENCODE the function that takes it. */
#include <avr/io.h>

#include "model.h"

static model_input_t x[MODEL_N_FEATURES];

static READING read_sensor(void)
{
    union { uint8_t bytes[sizeof(READING)]; READING value; } reading;
    for (uint8_t i = 0; i < sizeof reading; i++)
        reading.bytes[i] = GPIOR0;
    return reading.value;
}

int main(void)
{
    for (;;) {
        for (uint16_t i = 0; i < MODEL_N_FEATURES; i++)
            x[i] = ENCODE(i, read_sensor());
        int16_t answer = model_predict(x);
        GPIOR2 = answer >> 8;
        GPIOR1 = answer;
    }
}
