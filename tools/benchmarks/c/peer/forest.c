/* forest.h is emlearn's output. */
#include "forest.h"

#include "model.h"

int16_t model_predict(const model_input_t *x)
{
    return forest_predict(x, MODEL_N_FEATURES);
}
