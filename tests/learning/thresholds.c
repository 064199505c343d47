/* Answers each request: new thresholds and a row of levels, with each call that judges. */
#include "model.h"
#include "serial.h"

static void receive(void *bytes, uint16_t size)
{
    for (uint8_t *byte = bytes; size--;)
        *byte++ = read_serial();
}

static void send(int32_t number)
{
    for (uint8_t shift = 0; shift < 32; shift += 8)
        write_serial((uint8_t)(number >> shift));
}

int main(void)
{
    static model_input_t x[MODEL_N_FEATURES];
    static model_score_t scores[MODEL_MAX_CLASSES];
    open_serial();
    for (;;) {
        model_result_t result;
        receive(&model_thresholds, sizeof model_thresholds);
        receive(x, sizeof x);
        send(model_predict(x));
        send(model_classify(x, &result));
        send(result.index);
        send(result.distance);
        send(result.doubt);
        model_scores(x, scores);
        send(scores[result.index]);
    }
}
