/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-still-reader.h"

#include "base/tpu-error.h"
#include "gst/tpu/gsttpuvideo-private.h"
#include "result/tpu-turn.h"

/* The decoded pictures in flight take no more than this together, unless there is only one. */
#define MEMORY_BUDGET (256 << 20)

/* A picture of up to so many pixels is decoded whole, and gives what a video of it would. */
#define MOST_WHOLE_PIXELS 4000000

#define DAMAGED                                                                                    \
  "It is damaged, cut short, or stored in a way that libvips cannot decode. Copy or save it "      \
  "again."

#define NO_MEMORY "There is no memory for its pixels. Free some, or scale it down."

struct _TpuStillReader {
  const TpuPictureCodec *codec;
  const TpuModelConfig *config;
  GstVideoOrientationMethod direction;
  gboolean needs_all_pixels, has_own_fit;

  gsize knows_input; /* for g_once_init_enter() */
  guint least_side;  /* what the model needs of a picture; 0 if that is unknown */
  gboolean is_letterboxed;

  GMutex lock;
  GCond has_room;
  gsize in_flight;
};

/* These options look closer than the whole picture, or are given in its pixels. */
static gboolean
needs_all_pixels (const TpuPlayerProperty *property)
{
  static const gchar *const names[] = { "zones", "min-size", "max-size", "ignore-areas", NULL };

  return g_strv_contains (names, property->name) ||
         (g_str_equal (property->name, "regions") &&
          g_ascii_strcasecmp (property->value, "frame") != 0);
}

TpuStillReader *
tpu_still_reader_new (const TpuPictureCodec *codec, const TpuPlayerSettings *settings,
                      const TpuPlayerElements *elements)
{
  TpuStillReader *self = g_new (TpuStillReader, 1);

  *self = (TpuStillReader){ codec, settings->config, .needs_all_pixels = settings->annotates };
  for (const TpuPlayerProperty *given = settings->properties; given->element; given++) {
    self->needs_all_pixels |= needs_all_pixels (given);
    self->has_own_fit |= g_str_equal (given->name, "fit");
  }
  g_object_get (elements->flip, "video-direction", &self->direction, NULL);
  g_mutex_init (&self->lock);
  g_cond_init (&self->has_room);
  return self;
}

void
tpu_still_reader_free (TpuStillReader *reader)
{
  g_mutex_clear (&reader->lock);
  g_cond_clear (&reader->has_room);
  g_free (reader);
}

/* This shares the instances that tpuinfer has loaded. */
static void
learn_input (TpuStillReader *self)
{
  g_autoptr (TpuVisionModel) model = tpu_vision_model_open (self->config, NULL, NULL);
  TpuConvertSpec spec;

  if (!model)
    return;
  tpu_decoder_get_spec (model->decoder, &(TpuInputSettings){ 0 }, &spec);
  self->least_side = MAX (spec.width, spec.height);
  if (spec.fit == TPU_FIT_CROP && spec.crop_fraction > 0)
    self->least_side = (guint) ((gfloat) self->least_side / spec.crop_fraction);
  self->is_letterboxed = spec.fit == TPU_FIT_LETTERBOX && !self->has_own_fit;
}

/* Returns: the most by which @picture may be reduced, so that it is not enlarged for the model */
static guint
choose_shrink (TpuStillReader *self, const TpuPicture *picture)
{
  guint shrink = 8, side;

  if (self->needs_all_pixels || !picture->is_jpeg ||
      picture->width * picture->height <= MOST_WHOLE_PIXELS)
    return 1;
  if (g_once_init_enter (&self->knows_input)) {
    learn_input (self);
    g_once_init_leave (&self->knows_input, TRUE);
  }
  side = self->is_letterboxed ? MAX (picture->width, picture->height)
                              : MIN (picture->width, picture->height);
  while (shrink > 1 && (self->least_side == 0 || side / shrink < self->least_side))
    shrink /= 2;
  return shrink;
}

static void
reserve (TpuStillReader *self, gsize cost)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&self->lock);

  while (self->in_flight > 0 && self->in_flight + cost > MEMORY_BUDGET)
    g_cond_wait (&self->has_room, &self->lock);
  self->in_flight += cost;
}

void
tpu_still_reader_release (TpuStillReader *reader, const TpuStill *still)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&reader->lock);

  reader->in_flight -= still->cost;
  g_cond_broadcast (&reader->has_room);
}

static TpuTurn
choose_turn (const TpuStillReader *self, const TpuPicture *picture)
{
  /* By EXIF's numbers, from 1. */
  static const struct {
    GstVideoOrientationMethod direction;
    TpuTurn turn;
  } turns[] = {
    { GST_VIDEO_ORIENTATION_IDENTITY, TPU_TURN_NONE },
    { GST_VIDEO_ORIENTATION_HORIZ, TPU_TURN_FLIP_X },
    { GST_VIDEO_ORIENTATION_180, TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y },
    { GST_VIDEO_ORIENTATION_VERT, TPU_TURN_FLIP_Y },
    { GST_VIDEO_ORIENTATION_UL_LR, TPU_TURN_TRANSPOSE },
    { GST_VIDEO_ORIENTATION_90R, TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_X },
    { GST_VIDEO_ORIENTATION_UR_LL, TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_X | TPU_TURN_FLIP_Y },
    { GST_VIDEO_ORIENTATION_90L, TPU_TURN_TRANSPOSE | TPU_TURN_FLIP_Y },
  };

  for (guint i = 0; i < G_N_ELEMENTS (turns); i++) {
    if (self->direction == GST_VIDEO_ORIENTATION_AUTO ? picture->orientation == i + 1
                                                      : self->direction == turns[i].direction)
      return turns[i].turn;
  }
  return TPU_TURN_NONE;
}

/* Takes the data of @pixels. Returns: (transfer full) */
static GstBuffer *
make_frame (const TpuPixels *pixels, TpuTurn turn)
{
  const gsize size = pixels->stride * pixels->height;
  const guint width = turn & TPU_TURN_TRANSPOSE ? pixels->height : pixels->width;
  const guint height = turn & TPU_TURN_TRANSPOSE ? pixels->width : pixels->height;
  guint8 *data = pixels->data;
  GstBuffer *frame;

  if (turn != TPU_TURN_NONE) {
    data = g_malloc (size);
    tpu_turn_grid (turn, pixels->data, data, pixels->width, pixels->height, 3);
    g_free (pixels->data);
  }
  frame = gst_buffer_new_wrapped (data, size);
  GST_BUFFER_PTS (frame) = 0;
  gst_buffer_add_video_meta_full (frame, GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGB, width,
                                  height, 1, (gsize[GST_VIDEO_MAX_PLANES]){ 0 },
                                  (gint[GST_VIDEO_MAX_PLANES]){ (gint) width * 3 });
  return frame;
}

gboolean
tpu_still_check_size (guint width, guint height, GError **error)
{
  if (MAX (width, height) <= TPU_MAX_FRAME_SIDE)
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_READ,
               "It is %ux%u, which is over the limit of %d pixels a side. Scale it down, or cut "
               "it into parts.",
               width, height, TPU_MAX_FRAME_SIDE);
  return FALSE;
}

static gboolean
decode (TpuStillReader *self, TpuPicture *picture, TpuStill *still, GError **error)
{
  const TpuTurn turn = choose_turn (self, picture);
  TpuPictureVerdict verdict;
  TpuPixels pixels;
  guint shrink;

  if (!tpu_still_check_size (picture->width, picture->height, error))
    return FALSE;
  shrink = choose_shrink (self, picture);
  *still = (TpuStill){ .width = turn & TPU_TURN_TRANSPOSE ? picture->height : picture->width,
                       .height = turn & TPU_TURN_TRANSPOSE ? picture->width : picture->height,
                       .cost = (gsize) 3 * picture->width * picture->height / shrink / shrink,
                       .n_pages = picture->n_pages,
                       .kind = picture->is_jpeg ? TPU_COPY_JPEG : TPU_COPY_PNG };
  reserve (self, still->cost);
  if ((verdict = self->codec->decode (picture, shrink, &pixels)) != TPU_PICTURE_OPEN) {
    tpu_still_reader_release (self, still);
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_READ,
                         verdict == TPU_PICTURE_NO_MEMORY ? NO_MEMORY : DAMAGED);
    return FALSE;
  }
  still->frame = make_frame (&pixels, turn);
  return TRUE;
}

gboolean
tpu_still_reader_read (TpuStillReader *reader, const gchar *path, GBytes *bytes, TpuStill *still,
                       GError **error)
{
  TpuPicture picture;
  TpuPictureVerdict verdict = reader->codec->open (&picture, path, bytes);
  gboolean ok;

  if (verdict != TPU_PICTURE_OPEN) {
    *still = (TpuStill){ .is_foreign = verdict == TPU_PICTURE_FOREIGN };
    g_set_error_literal (error, TPU_ERROR, TPU_ERROR_READ, DAMAGED);
    return FALSE;
  }
  ok = decode (reader, &picture, still, error);
  reader->codec->close (&picture);
  return ok;
}
