/* The float model in plain C, as one would write it without protoc: dense tables, no shortcuts.
 *
 * `tables` holds each output's bias and weights, then the prototypes, then their ballots: a row of
 * scores each with FULL_BALLOTS, or else a class index of 16 bits. EDGE clips the query, and
 * NEIGHBORS, unless it is 0, says how many prototypes vote.
 */
#include <avr/pgmspace.h>
#include <math.h>

#include "model.h"

extern const uint8_t tables[] PROGMEM;

#if FLASHEND > 0xFFFF
typedef uint_farptr_t flash_t;
#define TABLES pgm_get_far_address(tables)
#define read_float pgm_read_float_far
#define read_word pgm_read_word_far
#else
typedef uint16_t flash_t;
#define TABLES ((flash_t)tables)
#define read_float pgm_read_float
#define read_word pgm_read_word
#endif

#define PROTOTYPES (TABLES + (flash_t)4 * WIDTH * (1 + MODEL_N_FEATURES))
#define BALLOTS (PROTOTYPES + (flash_t)4 * WIDTH * N_PROTOTYPES)

static float point[WIDTH], scores[N_CLASSES], least;

static void embed(const float *x)
{
    flash_t at = TABLES;
    for (uint8_t row = 0; row < WIDTH; row++) {
        float sum = read_float(at);
        at += 4;
        for (uint16_t i = 0; i < MODEL_N_FEATURES; i++, at += 4)
            sum += read_float(at) * x[i];
        point[row] = fmin(fmax(sum, -EDGE), EDGE);
    }
}

static float distance_to(uint16_t row)
{
    flash_t at = PROTOTYPES + (flash_t)4 * WIDTH * row;
    float sum = 0;
    for (uint8_t i = 0; i < WIDTH; i++, at += 4) {
        float difference = point[i] - read_float(at);
        sum += difference * difference;
    }
    return sum;
}

/* Scores are in units of the nearest weight so far, so they cannot all underflow. */
static void vote(uint16_t row, float distance)
{
    float weight = exp(-GAMMA * GAMMA * fabs(distance - least));
    if (distance < least) {
        for (uint16_t index = 0; index < N_CLASSES; index++)
            scores[index] *= weight;
        least = distance;
        weight = 1;
    }
#if FULL_BALLOTS
    flash_t at = BALLOTS + (flash_t)4 * N_CLASSES * row;
    for (uint16_t index = 0; index < N_CLASSES; index++, at += 4)
        scores[index] += weight * read_float(at);
#else
    scores[read_word(BALLOTS + 2 * row)] += weight;
#endif
}

static void search_and_vote(void)
{
#if NEIGHBORS
    struct { float distance; uint16_t row; } nearest[NEIGHBORS + 1];
    for (uint16_t row = 0; row < N_PROTOTYPES; row++) {
        float distance = distance_to(row);
        uint16_t place = row < NEIGHBORS ? row : NEIGHBORS;
        for (; place > 0 && distance < nearest[place - 1].distance; place--)
            nearest[place] = nearest[place - 1];
        nearest[place].distance = distance;
        nearest[place].row = row;
    }
    for (uint16_t place = 0; place < NEIGHBORS; place++)
        vote(nearest[place].row, nearest[place].distance);
#else
    for (uint16_t row = 0; row < N_PROTOTYPES; row++)
        vote(row, distance_to(row));
#endif
}

int16_t model_predict(const float *x)
{
    least = 1e30;
    for (uint16_t index = 0; index < N_CLASSES; index++)
        scores[index] = 0;
    embed(x);
    search_and_vote();
    int16_t best = 0;
    for (int16_t index = 1; index < N_CLASSES; index++)
        if (scores[index] > scores[best])
            best = index;
    return best;
}
