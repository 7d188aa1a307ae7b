/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-association.h"

#include "result/tpu-ballot.h"
#include "result/tpu-box-index.h"
#include "tpu-looks.h"

#include <math.h>
#include <stdlib.h>

/* The terms of a pair's worth. They were fitted to the tuning sequences of docs/performance.md. */
#define BASE_WORTH 4.4f
#define OVERLAP_GAIN 2.2f
#define PLACE_COST 1.6f
#define SIZE_COST 2.f
#define VAGUENESS_COST 0.4f
#define WEAKNESS_COST 2.f
#define SCORE_CHANGE_COST 0.9f
#define MISS_COST 1.f
#define LOOKS_GAIN 8.f
/* The variance of a guess that has no vagueness. */
#define SHARP_VARIANCE 0.005f
/* Legs and arms change a box's width far more than its height. */
#define WIDTH_WEIGHT 0.4f
#define HEIGHT_WEIGHT 3.2f
/* A track keeps an object from others only weakly if it is new, or of another class. */
#define DOUBT_WEIGHT 0.2f

/* A detector wavers between car and truck, but then the box stays. */
#define SAME_PLACE_OVERLAP 0.6f
/* A parked object comes back on its spot. After a stay of so many seconds, a part of it will do. */
#define LEAST_SPOT_OVERLAP 0.7f
#define LONG_STAY 10
#define LEAST_PART_OVERLAP 0.2f
/* In standard deviations, squared. */
#define SURPRISING_ERROR 9

/* How far a second chance reaches: in standard deviations, and further in sizes of the box. */
#define REACH_SPREADS 2.5f
#define REACH_SIZES 0.5f
#define FIRST_REACH_SIZES 1.5f
#define HIDDEN_SIZES_PER_SECOND 1.5f
#define LEAST_LIKENESS 0.5f
/* A box that lies this much inside another may be a part of it. */
#define LEAST_NESTING 0.8f
#define MOST_COVER 0.4f
/* Of rate_looks(). */
#define LEAST_RESEMBLANCE 0.1f

/* Between the embeddings of two objects; the usual one serves while there are no two. */
#define LEAST_STRANGER_DISTANCE 0.1f
#define USUAL_STRANGER_DISTANCE 0.4f
/* Looks speak neither for nor against a pair at this share of that distance. */
#define NEUTRAL_DISTANCE 0.8f

/* The picture has moved if the median of this many tracks is off by this share of its width. */
#define FEWEST_DRIFTERS 3
#define LEAST_DRIFT 0.001f

typedef struct {
  TpuDetection *detections;
  TpuForecast *forecasts;
  guint n_detections, n_forecasts;
  gfloat threshold;
  const TpuBox *frame;

  gfloat best_score;
  gfloat stranger_distance; /* the usual one between the looks of two objects */
  TpuPoint drift;           /* of the whole picture */
  gboolean is_second_chance;
} Matching;

/* How a detection differs from a guess. */
typedef struct {
  TpuPoint offset;
  gfloat area;                    /* their mean */
  gfloat place_error, size_error; /* in standard deviations, squared */
  gfloat overlap;
  gfloat likeness; /* their overlap if they had one centre */
  gfloat nesting;  /* the share of the smaller that lies in the larger */
} Fit;

static inline gfloat
square (gfloat value)
{
  return value * value;
}

static inline Fit
get_fit (const Matching *matching, const TpuDetection *detection, const TpuGuess *guess)
{
  const TpuStretch x = tpu_stretch_complete (detection->extent.x, guess->extent.x.length);
  const TpuStretch y = tpu_stretch_complete (detection->extent.y, guess->extent.y.length);
  const TpuStretch guess_x = tpu_stretch_complete (guess->extent.x, x.length);
  const TpuStretch guess_y = tpu_stretch_complete (guess->extent.y, y.length);
  gfloat dx = x.centre - guess_x.centre - matching->drift.x;
  gfloat dy = y.centre - guess_y.centre - matching->drift.y;
  gfloat width = (x.length + guess_x.length) / 2, height = (y.length + guess_y.length) / 2;
  gfloat narrower = MIN (x.length, guess_x.length), lower = MIN (y.length, guess_y.length);
  gfloat shared = CLAMP (width - fabsf (dx), 0, narrower) * CLAMP (height - fabsf (dy), 0, lower);
  gfloat area = x.length * y.length, guess_area = guess_x.length * guess_y.length;

  return (Fit){
    .offset = { dx, dy },
    .area = width * height,
    .place_error = (square (dx) + square (dy)) / (guess->variance * width * height),
    .size_error = (WIDTH_WEIGHT * square ((x.length - guess_x.length) / width) +
                   HEIGHT_WEIGHT * square ((y.length - guess_y.length) / height)) /
                  guess->length_variance,
    .overlap = shared / (area + guess_area - shared),
    .likeness = narrower * lower / (area + guess_area - narrower * lower),
    .nesting = shared / MIN (area, guess_area),
  };
}

/* Returns: the distance between the centres of @fit, in sizes of the box */
static gfloat
get_distance (const Fit *fit)
{
  return sqrtf ((square (fit->offset.x) + square (fit->offset.y)) / fit->area);
}

/* Returns: in sizes of the box, how far from @guess a detection is worth rating */
static gfloat
get_reach (const Matching *matching, const TpuForecast *forecast, const TpuGuess *guess)
{
  gfloat reach = REACH_SPREADS * sqrtf (guess->variance);

  if (!matching->is_second_chance)
    return reach;
  if (forecast->looks && forecast->misses > 0)
    reach += HIDDEN_SIZES_PER_SECOND * forecast->seconds;
  return reach + (forecast->hits > 1 ? REACH_SIZES : FIRST_REACH_SIZES);
}

/* Returns: from 0.5 for the same looks to -0.5 for a stranger's; 0 if that is unknown. The crop of
 * a covered object shows another too, and so says less. */
static gfloat
rate_looks (const Matching *matching, const TpuDetection *detection, const TpuForecast *forecast)
{
  gfloat distance =
      forecast->looks ? tpu_looks_get_distance (detection->embedding, forecast->looks) : -1;

  if (distance < 0)
    return 0;
  return CLAMP (NEUTRAL_DISTANCE - distance / matching->stranger_distance, -0.5f, 0.5f) *
         (1 - detection->cover);
}

/* Errors have the long tails of Student's distribution, since boxes jump and people turn. */
static gfloat
rate_error (gfloat error)
{
  return logf (1 + error / 4);
}

static gfloat
rate_first_chance (const Matching *matching, const TpuDetection *detection,
                   const TpuForecast *forecast, const TpuGuess *guess, const Fit *fit)
{
  gfloat score_change = fabsf (detection->object->what.score - forecast->score);
  gfloat worth;

  worth = BASE_WORTH + OVERLAP_GAIN * fit->overlap - PLACE_COST * rate_error (fit->place_error) -
          WEAKNESS_COST * (1 - detection->strength) * (1 + detection->cover) -
          SCORE_CHANGE_COST * score_change / matching->best_score -
          (forecast->misses > 0 ? MISS_COST : 0);
  /* Most pairs end here, since the terms that follow only cost, but for the looks. */
  if (worth + (forecast->looks ? LOOKS_GAIN / 2 : 0) <= 0)
    return 0;
  worth -= SIZE_COST * rate_error (fit->size_error) +
           VAGUENESS_COST * logf (guess->variance / SHARP_VARIANCE);
  return worth + LOOKS_GAIN * rate_looks (matching, detection, forecast);
}

/* Whether the place of @forecast is still worth something without its looks. */
static gboolean
is_fresh (const TpuForecast *forecast)
{
  return forecast->misses <= (forecast->standing == TPU_STANDING_CONFIRMED ? 1 : 0);
}

static gfloat
rate_second_chance (const Matching *matching, const TpuDetection *detection,
                    const TpuForecast *forecast, const TpuGuess *guess, const Fit *fit)
{
  gfloat nearness = 1 - get_distance (fit) / get_reach (matching, forecast, guess);
  gboolean is_glitch = forecast->misses == 0 && fit->nesting >= LEAST_NESTING;
  gfloat looks;

  if (is_glitch)
    nearness = MAX (nearness, fit->overlap);
  if (nearness <= 0 || (fit->likeness < LEAST_LIKENESS && !is_glitch))
    return 0;
  looks = rate_looks (matching, detection, forecast);
  if (looks >= LEAST_RESEMBLANCE)
    return looks + nearness;
  return is_fresh (forecast) && (looks >= 0 || is_glitch) ? square (fit->likeness) * nearness : 0;
}

/* A spot is worth less than a good fit, so whatever passes over it keeps its own track. */
static gfloat
rate_spot (const TpuDetection *detection, const TpuForecast *forecast, const Fit *fit)
{
  gboolean is_part = forecast->stay >= LONG_STAY && fit->nesting >= LEAST_NESTING &&
                     fit->overlap >= LEAST_PART_OVERLAP;
  gboolean is_whole = fit->overlap * (1 - detection->cover) >= LEAST_SPOT_OVERLAP;

  return is_part || is_whole ? OVERLAP_GAIN * fit->overlap : 0;
}

/* Two long objects that cross may have one upright box, and differ only in their direction.
 * Returns: the overlap of @a and @b if they had one centre */
static gfloat
compare_shapes (const TpuQuad *a, const TpuQuad *b)
{
  const TpuTransform shift = {
    1, 0, (a->points[0].x + a->points[2].x - b->points[0].x - b->points[2].x) / 2,
    0, 1, (a->points[0].y + a->points[2].y - b->points[0].y - b->points[2].y) / 2,
  };
  const TpuQuad moved = tpu_quad_transform (b, &shift);

  return tpu_quad_overlap (a, &moved, NULL);
}

/* Returns: the worth of the pair, which is impossible unless that is above 0. @guess gets the index
 *   of the guess that fits best. */
static gfloat
rate (const Matching *matching, const TpuDetection *detection, const TpuForecast *forecast,
      guint *guess)
{
  const TpuClass *what = &detection->object->what;
  gboolean is_same_class =
      tpu_class_is_same (what, forecast->voted) || tpu_class_is_same (what, forecast->last);
  guint n_guesses =
      forecast->is_last_resort && !matching->is_second_chance ? 1 : forecast->n_guesses;
  gfloat best = 0;

  for (guint i = 0; i < n_guesses; i++) {
    const Fit fit = get_fit (matching, detection, &forecast->guesses[i]);
    gfloat worth = 0;

    if (!is_same_class && fit.overlap < SAME_PLACE_OVERLAP)
      continue;
    if (i > 0 && forecast->stay > 0)
      worth = rate_spot (detection, forecast, &fit);
    else if (matching->is_second_chance)
      worth = rate_second_chance (matching, detection, forecast, &forecast->guesses[i], &fit);
    else if (forecast->standing != TPU_STANDING_OVERDUE)
      worth = rate_first_chance (matching, detection, forecast, &forecast->guesses[i], &fit);
    if (worth > best) {
      best = worth;
      *guess = i;
    }
  }
  if (best > 0 && forecast->corners && detection->object->has_corners)
    best *= DOUBT_WEIGHT +
            (1 - DOUBT_WEIGHT) * compare_shapes (forecast->corners, &detection->object->corners);
  if (forecast->standing == TPU_STANDING_NEW)
    best *= DOUBT_WEIGHT;
  return is_same_class ? best : best * DOUBT_WEIGHT;
}

static gboolean
is_cut (const TpuExtent *extent)
{
  return extent->x.is_cut_before || extent->x.is_cut_after || extent->y.is_cut_before ||
         extent->y.is_cut_after;
}

/* Whether to search for @forecast by its looks. One who has walked out of the frame is not hidden,
 * and the next to come in there is most likely another. */
static gboolean
may_be_hidden (const Matching *matching, const TpuForecast *forecast)
{
  const TpuExtent *extent = &forecast->guesses[0].extent;
  const TpuBox box = tpu_extent_to_box (extent), seen = tpu_box_intersect (&box, matching->frame);

  return forecast->looks &&
         !(is_cut (extent) && 2 * seen.width * seen.height < box.width * box.height);
}

/* Returns: (transfer full): the tracks that take part, each over all that it can reach */
static TpuBoxIndex *
index_forecasts (const Matching *matching)
{
  TpuBoxIndex *index = tpu_box_index_new (matching->frame, matching->n_forecasts);

  for (guint i = 0; i < matching->n_forecasts; i++) {
    const TpuForecast *forecast = &matching->forecasts[i];

    if (forecast->is_taken ||
        (matching->is_second_chance && !is_fresh (forecast) && !may_be_hidden (matching, forecast)))
      continue;
    for (guint j = 0; j < forecast->n_guesses; j++) {
      const TpuBox box = tpu_extent_to_box (&forecast->guesses[j].extent);
      gfloat reach =
          get_reach (matching, forecast, &forecast->guesses[j]) * sqrtf (box.width * box.height);

      tpu_box_index_add (index, i,
                         &(TpuBox){ box.x + matching->drift.x - reach,
                                    box.y + matching->drift.y - reach, box.width + 2 * reach,
                                    box.height + 2 * reach });
    }
  }
  return index;
}

static void
join (const Matching *matching, TpuDetection *detection, guint chosen)
{
  TpuForecast *forecast = &matching->forecasts[chosen];
  Fit fit;

  forecast->is_taken = TRUE;
  detection->forecast = chosen;
  detection->guess = 0;
  if (forecast->n_guesses > 1)
    rate (matching, detection, forecast, &detection->guess);
  fit = get_fit (matching, detection, &forecast->guesses[detection->guess]);
  detection->is_surprising = MAX (fit.place_error, fit.size_error) > SURPRISING_ERROR;
  detection->swerve = matching->is_second_chance ? get_distance (&fit) : 0;
}

/* What it takes to tell that a detection is too far from a forecast for its first chance. */
typedef struct {
  TpuPoint centre;
  gfloat width, height;
  gfloat variance; /* infinite if more than the place of one whole box counts */
} Sketch;

static Sketch
make_sketch (const Matching *matching, const TpuForecast *forecast)
{
  const TpuExtent *extent = &forecast->guesses[0].extent;
  const gboolean is_plain = forecast->n_guesses == 1 && !forecast->looks && !is_cut (extent);

  return (Sketch){ { extent->x.centre + matching->drift.x, extent->y.centre + matching->drift.y },
                   extent->x.length,
                   extent->y.length,
                   is_plain ? forecast->guesses[0].variance : INFINITY };
}

/* Returns: the place error that costs as much as @worth, and a little more for rounding */
static gfloat
find_most_error (gfloat worth)
{
  return 4 * expf (worth / PLACE_COST) - 3;
}

/* Copies to @hopeful those of the @count forecasts in @near to which rate_first_chance() may give
 * any worth. In a crowd that is one in ten, and this takes far less time than rating the others.
 * Returns: how many there are */
static guint
sift (const TpuExtent *seen, const Sketch *sketches, const guint *near, guint count, guint *hopeful)
{
  /* The most error rises with the overlap along a curve that stays below this straight line. */
  const gfloat apart = find_most_error (BASE_WORTH);
  const gfloat slope =
      (find_most_error (BASE_WORTH + OVERLAP_GAIN) - apart) / (seen->x.length * seen->y.length);
  guint n_hopeful = 0;

  for (guint i = 0; i < count; i++) {
    const Sketch *sketch = &sketches[near[i]];
    const gfloat dx = fabsf (seen->x.centre - sketch->centre.x),
                 dy = fabsf (seen->y.centre - sketch->centre.y);
    const gfloat width = (seen->x.length + sketch->width) / 2,
                 height = (seen->y.length + sketch->height) / 2;
    const gfloat shared =
        (width - dx + fabsf (width - dx)) * (height - dy + fabsf (height - dy)) / 4;

    hopeful[n_hopeful] = near[i];
    n_hopeful +=
        !(square (dx) + square (dy) > (apart + slope * shared) * sketch->variance * width * height);
  }
  return n_hopeful;
}

/* Joins the detections and the forecasts that are still free. */
static void
match (const Matching *matching)
{
  g_autoptr (GArray) pairs =
      g_array_sized_new (FALSE, FALSE, sizeof (TpuPair), 2 * matching->n_detections);
  g_autofree guint *chosen = NULL;
  g_autoptr (TpuBoxIndex) index = NULL;
  g_autofree Sketch *sketches =
      matching->is_second_chance ? NULL : g_new0 (Sketch, matching->n_forecasts);
  g_autofree guint *hopeful = sketches ? g_new (guint, matching->n_forecasts) : NULL;

  for (guint i = 0; sketches && i < matching->n_forecasts; i++)
    sketches[i] = make_sketch (matching, &matching->forecasts[i]);
  for (guint row = 0; row < matching->n_detections; row++) {
    const TpuDetection *detection = &matching->detections[row];
    const guint *near;
    guint n_near, guess;

    if (detection->forecast != TPU_UNASSIGNED ||
        (matching->is_second_chance &&
         (detection->object->what.score < matching->threshold || detection->cover > MOST_COVER)))
      continue;
    if (!index)
      index = index_forecasts (matching);
    near = tpu_box_index_find (index, &detection->object->box, &n_near);
    if (sketches && !is_cut (&detection->extent)) {
      n_near = sift (&detection->extent, sketches, near, n_near, hopeful);
      near = hopeful;
    }
    for (guint i = 0; i < n_near; i++) {
      TpuPair pair = { row, near[i],
                       rate (matching, detection, &matching->forecasts[near[i]], &guess) };

      if (pair.worth > 0)
        g_array_append_val (pairs, pair);
    }
  }
  if (pairs->len == 0)
    return;

  chosen = g_new (guint, matching->n_detections);
  tpu_assign ((TpuPair *) pairs->data, pairs->len, matching->n_detections, matching->n_forecasts,
              chosen);
  for (guint row = 0; row < matching->n_detections; row++) {
    if (chosen[row] != TPU_UNASSIGNED)
      join (matching, &matching->detections[row], chosen[row]);
  }
}

static void
match_afresh (const Matching *matching)
{
  for (guint i = 0; i < matching->n_detections; i++)
    matching->detections[i].forecast = TPU_UNASSIGNED;
  for (guint i = 0; i < matching->n_forecasts; i++)
    matching->forecasts[i].is_taken = FALSE;
  match (matching);
}

static gint
compare_floats (gconstpointer a, gconstpointer b)
{
  gfloat first = *(const gfloat *) a, second = *(const gfloat *) b;

  return (first > second) - (first < second);
}

/* Returns: the median of @values, which it sorts; 0 if that is within @least of 0 */
static gfloat
find_median (gfloat *values, guint count, gfloat least)
{
  guint above = 0, below = 0;

  /* With a camera that stands still, this saves the sorting. */
  for (guint i = 0; i < count; i++) {
    above += values[i] > least;
    below += values[i] < -least;
  }
  if (2 * MAX (above, below) <= count)
    return 0;
  qsort (values, count, sizeof *values, compare_floats);
  return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* Returns: how far most of the steady tracks were from their guesses, as when the camera shakes */
static TpuPoint
find_drift (const Matching *matching)
{
  g_autofree gfloat *x = g_new (gfloat, matching->n_detections);
  g_autofree gfloat *y = g_new (gfloat, matching->n_detections);
  gfloat least = LEAST_DRIFT * matching->frame->width;
  guint count = 0;

  for (guint i = 0; i < matching->n_detections; i++) {
    const TpuDetection *detection = &matching->detections[i];
    const TpuForecast *forecast;
    Fit fit;

    if (detection->forecast == TPU_UNASSIGNED)
      continue;
    forecast = &matching->forecasts[detection->forecast];
    if (forecast->misses > 0 || forecast->hits <= 2)
      continue;
    fit = get_fit (matching, detection, &forecast->guesses[detection->guess]);
    x[count] = fit.offset.x;
    y[count++] = fit.offset.y;
  }
  if (count < FEWEST_DRIFTERS)
    return (TpuPoint){ 0, 0 };
  return (TpuPoint){ find_median (x, count, least), find_median (y, count, least) };
}

/* Models differ in how far apart they put two objects, so the tracks at hand give the measure. */
static gfloat
find_stranger_distance (const TpuForecast *forecasts, guint count)
{
  const TpuAttribute *previous = NULL;
  gfloat sum = 0;
  guint n_pairs = 0;

  for (guint i = 0; i < count; i++) {
    gfloat distance;

    if (!forecasts[i].looks)
      continue;
    distance = tpu_looks_get_distance (previous, forecasts[i].looks);
    sum += MAX (distance, 0);
    n_pairs += distance >= 0;
    previous = forecasts[i].looks;
  }
  return n_pairs > 0 ? MAX (sum / n_pairs, LEAST_STRANGER_DISTANCE) : USUAL_STRANGER_DISTANCE;
}

TpuPoint
tpu_associate (TpuDetection *detections, guint n_detections, TpuForecast *forecasts,
               guint n_forecasts, gfloat threshold, const TpuBox *frame)
{
  Matching matching = { .detections = detections,
                        .forecasts = forecasts,
                        .n_detections = n_detections,
                        .n_forecasts = n_forecasts,
                        .threshold = threshold,
                        .frame = frame,
                        .best_score = G_MINFLOAT,
                        .stranger_distance = find_stranger_distance (forecasts, n_forecasts) };

  /* Scores count as shares of the best, so a small model's are as good as a large one's. */
  for (guint i = 0; i < n_detections; i++)
    matching.best_score = MAX (matching.best_score, detections[i].object->what.score);
  for (guint i = 0; i < n_forecasts; i++)
    matching.best_score = MAX (matching.best_score, forecasts[i].score);
  for (guint i = 0; i < n_detections; i++)
    detections[i].strength = detections[i].object->what.score / matching.best_score;

  match_afresh (&matching);
  matching.drift = find_drift (&matching);
  if (matching.drift.x != 0 || matching.drift.y != 0)
    match_afresh (&matching);
  matching.is_second_chance = TRUE;
  match (&matching);
  return matching.drift;
}
