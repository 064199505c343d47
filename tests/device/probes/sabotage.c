/* Wrong versions of the library's functions. The linker's --wrap puts one of them to use. */
#define MODEL_STAGES
#include "model.h"

#define WRAP(result, name, parameters) \
    result __real_##name parameters;   \
    result __wrap_##name parameters

WRAP(model_input_t, model_encode, (uint16_t feature, float value))
{
    return __real_model_encode(feature, value) ^ (feature == 13);
}

WRAP(model_input_t, model_encode_int, (uint16_t feature, int32_t value))
{
    return __real_model_encode_int(feature, value) ^ (feature == 17);
}

WRAP(void, model_embed, (const model_input_t *x, model_coordinate_t *point))
{
    __real_model_embed(x, point);
    point[2] ^= 1;
}

WRAP(uint8_t, model_find_voters, (const model_coordinate_t *point, model_neighbor_t *voters))
{
    return __real_model_find_voters(point, voters) - 1;
}

WRAP(void, model_scores, (const model_input_t *x, model_score_t *scores))
{
    __real_model_scores(x, scores);
    scores[1] ^= 1;
}

/* Wrong from the third row on. */
WRAP(int16_t, model_predict, (const model_input_t *x))
{
    static uint8_t calls;
    return __real_model_predict(x) + (++calls >= 3);
}
