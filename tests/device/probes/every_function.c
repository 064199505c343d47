/* With --wrap=model_scores, the firmware also calls the functions that it has no use for. */
#include "model.h"

void __real_model_scores(const model_input_t *x, model_score_t *scores);

void __wrap_model_scores(const model_input_t *x, model_score_t *scores)
{
    static uint8_t calls;
    static model_result_t result;
    static model_neighbor_t nearest[3];
    static char label[2];

    if (calls++ % 4 == 0) { /* Each search takes as long as a prediction. */
        model_label(model_classify(x, &result), label, sizeof label);
        model_nearest(x, nearest, 3);
    }
    __real_model_scores(x, scores);
}
