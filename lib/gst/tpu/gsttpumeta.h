/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

/**
 * GstTpuMeta:
 *
 * What every tpuinfer upstream found in a frame, and what that cost.
 *
 * The meta survives copies, conversion and scaling. Its coordinates always refer to the size that
 * gst_tpu_meta_get_frame_size() gives, and scaling changes neither. From GStreamer 1.28, a crop, a
 * turn, borders or a mixer move them into the new frame; before 1.28 they stay those of the earlier
 * frame. Whatever its functions return lives as long as the meta, and strings for ever unless a
 * function says otherwise. A #GstTpuEditor changes results.
 *
 * The meta, and each object, class, mask and event, is a boxed type. A copy from g_boxed_copy()
 * stays valid and unchanged whatever becomes of the buffer, and language bindings always make one.
 */
typedef struct _GstTpuMeta GstTpuMeta;

/**
 * GstTpuObject:
 *
 * One thing that was found.
 */
typedef struct _GstTpuObject GstTpuObject;

/**
 * GstTpuClass:
 *
 * What a model takes a frame, an object or a segment for.
 */
typedef struct _GstTpuClass GstTpuClass;

/**
 * GstTpuMask:
 *
 * A grid of one byte a cell, stretched over a rectangle of the frame.
 */
typedef struct _GstTpuMask GstTpuMask;

/**
 * GstTpuStatus:
 * @GST_TPU_STATUS_DONE: the results are this frame's
 * @GST_TPU_STATUS_SKIPPED: the frame left without a result of its own
 * @GST_TPU_STATUS_LATE: the results are those of an earlier frame
 * @GST_TPU_STATUS_FAILED: the model did not run, or its outputs made no sense
 */
typedef enum {
  GST_TPU_STATUS_DONE,
  GST_TPU_STATUS_SKIPPED,
  GST_TPU_STATUS_LATE,
  GST_TPU_STATUS_FAILED,
} GstTpuStatus;

/**
 * GstTpuInference:
 * @model: the model's name
 * @device: (nullable): the id of the device that took the request
 * @request: its number, unique in the process; 0 if none was made
 * @pts: of the frame that the model saw
 * @created: when the frame reached tpuinfer
 * @submitted: when it went to the device; 0 if it never did
 * @completed: when the device was done
 *
 * Times are nanoseconds of CLOCK_MONOTONIC.
 */
typedef struct {
  const gchar *model;
  const gchar *device;
  guint64 request;
  guint priority;
  GstTpuStatus status;
  GstClockTime pts;
  gint64 created, submitted, completed;
  gint64 convert_ns, device_ns, decode_ns;

  /*< private >*/
  gint64 reserved[GST_PADDING];
} GstTpuInference;

/**
 * GstTpuEventKind:
 * @GST_TPU_EVENT_APPEAR: a track has begun
 * @GST_TPU_EVENT_END: a track has ended
 * @GST_TPU_EVENT_ENTER: it has entered a zone
 * @GST_TPU_EVENT_LEAVE: it has left a zone
 * @GST_TPU_EVENT_CROSS: it has crossed a line
 * @GST_TPU_EVENT_STOP: it has become stationary
 * @GST_TPU_EVENT_MOVE: it has moved off again
 * @GST_TPU_EVENT_LOITER: it has been in a zone for tputrack's `loiter-time`
 */
typedef enum {
  GST_TPU_EVENT_APPEAR,
  GST_TPU_EVENT_END,
  GST_TPU_EVENT_ENTER,
  GST_TPU_EVENT_LEAVE,
  GST_TPU_EVENT_CROSS,
  GST_TPU_EVENT_STOP,
  GST_TPU_EVENT_MOVE,
  GST_TPU_EVENT_LOITER,
} GstTpuEventKind;

/**
 * GstTpuEvent:
 * @kind: what happened
 * @track: to which track
 * @what: its object, as that was last seen
 * @name: (nullable): the zone or the line
 * @is_in: whether a line was crossed in its direction `in`
 * @count: how often this has now happened at @name, in this direction
 * @duration: for an end, a leaving, loitering or moving off, the time since the track appeared,
 *   entered or stopped
 *
 * What tputrack saw happen.
 */
typedef struct {
  GstTpuEventKind kind;
  guint64 track;
  const GstTpuClass *what;
  const gchar *name;
  gboolean is_in;
  guint64 count;
  GstClockTime duration;

  /*< private >*/
  gint64 reserved[GST_PADDING];
} GstTpuEvent;

/**
 * GstTpuCount:
 * @name: of the zone or the line
 * @is_line: which of the two it is
 * @n_in: the tracks that have entered, or crossed inwards
 * @n_out: those that have left, or crossed outwards
 * @n_inside: those that are in the zone now
 * @n_stationary: those of @n_inside that are stationary
 *
 * The running counts of one of tputrack's zones or lines.
 */
typedef struct {
  const gchar *name;
  gboolean is_line;
  guint64 n_in, n_out;
  guint n_inside, n_stationary;

  /*< private >*/
  gint64 reserved[GST_PADDING];
} GstTpuCount;

#define GST_TYPE_TPU_META (gst_tpu_meta_get_type ())
GType gst_tpu_meta_get_type (void);

#define GST_TYPE_TPU_OBJECT (gst_tpu_object_get_type ())
GType gst_tpu_object_get_type (void);

#define GST_TYPE_TPU_CLASS (gst_tpu_class_get_type ())
GType gst_tpu_class_get_type (void);

#define GST_TYPE_TPU_MASK (gst_tpu_mask_get_type ())
GType gst_tpu_mask_get_type (void);

#define GST_TYPE_TPU_EVENT (gst_tpu_event_get_type ())
GType gst_tpu_event_get_type (void);

#define GST_TPU_META_API_TYPE (gst_tpu_meta_api_get_type ())
GType gst_tpu_meta_api_get_type (void);

/**
 * gst_buffer_get_tpu_meta:
 *
 * Returns: (transfer none) (nullable): the one #GstTpuMeta of @buffer
 */
GstTpuMeta *gst_buffer_get_tpu_meta (GstBuffer *buffer);

/**
 * gst_tpu_meta_get_frame_size:
 * @width: (out):
 * @height: (out):
 *
 * Gives the size of the frame that the coordinates refer to.
 */
void gst_tpu_meta_get_frame_size (const GstTpuMeta *meta, guint *width, guint *height);

guint gst_tpu_meta_get_n_objects (const GstTpuMeta *meta);

/**
 * gst_tpu_meta_get_object:
 *
 * Returns: (transfer none) (nullable): %NULL past the last
 */
const GstTpuObject *gst_tpu_meta_get_object (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_class:
 *
 * Returns: (transfer none) (nullable): a class of the whole frame, each model's best first; %NULL
 * past the last
 */
const GstTpuClass *gst_tpu_meta_get_class (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_segment:
 * @mask: (out) (transfer none) (optional): a map of the frame
 * @value: (out) (optional): what the cells of this class hold in it
 *
 * Returns: (transfer none) (nullable): a class whose score is its share of the frame; %NULL past
 * the last
 */
const GstTpuClass *gst_tpu_meta_get_segment (const GstTpuMeta *meta, guint index,
                                             const GstTpuMask **mask, guint8 *value);

/**
 * gst_tpu_meta_get_embedding:
 * @length: (out): 0 if there is none
 *
 * Returns: (transfer none) (array length=length) (nullable): the values
 */
const gfloat *gst_tpu_meta_get_embedding (const GstTpuMeta *meta, guint *length);

/**
 * gst_tpu_meta_get_nth_embedding:
 * @model: (out) (transfer none):
 * @values: (out) (transfer none) (array length=length):
 * @length: (out):
 *
 * Gives each model's embedding of the frame, the last model's last.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_nth_embedding (const GstTpuMeta *meta, guint index, const gchar **model,
                                         const gfloat **values, guint *length);

/**
 * gst_tpu_meta_get_text:
 * @model: (out) (transfer none):
 * @text: (out) (transfer none): lives only as long as @meta does
 * @score: (out):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_text (const GstTpuMeta *meta, guint index, const gchar **model,
                                const gchar **text, gfloat *score);

/**
 * gst_tpu_meta_get_values:
 * @model: (out) (transfer none):
 * @name: (out) (transfer none): lives only as long as @meta does
 * @values: (out) (transfer none) (array length=length):
 * @length: (out):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_values (const GstTpuMeta *meta, guint index, const gchar **model,
                                  const gchar **name, const gfloat **values, guint *length);

/**
 * gst_tpu_meta_get_map:
 * @model: (out) (transfer none):
 * @name: (out) (transfer none): the layer's; lives only as long as @meta does
 * @width: (out): in cells
 * @height: (out): in cells
 * @cells: (out) (transfer none) (array length=length): row after row
 * @length: (out): @width times @height
 *
 * Gets a grid of numbers, such as depths, that lies over the frame.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_map (const GstTpuMeta *meta, guint index, const gchar **model,
                               const gchar **name, guint *width, guint *height,
                               const gfloat **cells, guint *length);

/**
 * gst_tpu_meta_get_map_area:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gets the box that map @index is stretched over. With a letterbox it reaches past the picture.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_map_area (const GstTpuMeta *meta, guint index, gfloat *x, gfloat *y,
                                    gfloat *width, gfloat *height);

/**
 * gst_tpu_meta_get_inference:
 * @inference: (out caller-allocates):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_inference (const GstTpuMeta *meta, guint index,
                                     GstTpuInference *inference);

/**
 * gst_tpu_meta_get_event:
 * @event: (out caller-allocates):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_event (const GstTpuMeta *meta, guint index, GstTpuEvent *event);

/**
 * gst_tpu_meta_dup_event: (rename-to gst_tpu_meta_get_event)
 * @event: (out) (transfer full): empty past the last; free it with g_boxed_free()
 *
 * As gst_tpu_meta_get_event(), but the event's `what` outlives the meta.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_dup_event (const GstTpuMeta *meta, guint index, GstTpuEvent **event);

/**
 * gst_tpu_meta_get_event_id:
 *
 * Returns: (transfer none) (nullable): the UUID of event @index, which lasts only as long as @meta;
 * %NULL past the last
 */
const gchar *gst_tpu_meta_get_event_id (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_event_snapshot:
 *
 * Returns: (transfer none) (nullable): the snapshot of event @index, relative to tpurecord's
 * `location`, which lasts only as long as @meta; %NULL if it has none, or past the last
 */
const gchar *gst_tpu_meta_get_event_snapshot (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_event_clip:
 *
 * Returns: (transfer none) (nullable): the clip of event @index, relative to tpurecord's
 * `location`, which lasts only as long as @meta; %NULL if it has none, or past the last
 */
const gchar *gst_tpu_meta_get_event_clip (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_event_object:
 *
 * Returns: (transfer none) (nullable): the object of event @index as it was last seen, with its
 * box, classes and speed; %NULL past the last. It is not in the frame's list, so its id means
 * nothing.
 */
const GstTpuObject *gst_tpu_meta_get_event_object (const GstTpuMeta *meta, guint index);

/**
 * gst_tpu_meta_get_count:
 * @count: (out caller-allocates):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_count (const GstTpuMeta *meta, guint index, GstTpuCount *count);

/**
 * gst_tpu_meta_get_class_count:
 * @index: of the zone or line, as for gst_tpu_meta_get_count()
 * @class_index: from 0, among the classes that were counted there
 * @count: (out caller-allocates): its name is the class's label, or else its number
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_meta_get_class_count (const GstTpuMeta *meta, guint index, guint class_index,
                                       GstTpuCount *count);

/**
 * gst_tpu_object_get_id:
 *
 * Returns: its index, for gst_tpu_meta_get_object()
 */
guint gst_tpu_object_get_id (const GstTpuObject *object);

/**
 * gst_tpu_object_get_class:
 *
 * Returns: (transfer none): what its detector took it for
 */
const GstTpuClass *gst_tpu_object_get_class (const GstTpuObject *object);

/**
 * gst_tpu_object_get_box:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gives the object's box, in pixels and within the frame.
 */
void gst_tpu_object_get_box (const GstTpuObject *object, gfloat *x, gfloat *y, gfloat *width,
                             gfloat *height);

/**
 * gst_tpu_object_get_corner:
 * @index: from 0 to 3, clockwise, and for text from its top left
 * @x: (out):
 * @y: (out):
 *
 * Gives a corner of an object that is turned. It may lie outside the frame.
 *
 * Returns: %FALSE past the last, or if the object has only a box
 */
gboolean gst_tpu_object_get_corner (const GstTpuObject *object, guint index, gfloat *x, gfloat *y);

/**
 * gst_tpu_object_get_keypoint:
 * @index: in the model's own order
 * @name: (out) (transfer none) (nullable):
 * @x: (out):
 * @y: (out):
 * @score: (out): negative if the model gives none
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_keypoint (const GstTpuObject *object, guint index, const gchar **name,
                                      gfloat *x, gfloat *y, gfloat *score);

/**
 * gst_tpu_object_get_mask:
 *
 * Returns: (transfer none) (nullable): cells that are 1 on the object and 0 elsewhere
 */
const GstTpuMask *gst_tpu_object_get_mask (const GstTpuObject *object);

/**
 * gst_tpu_object_get_parent:
 * @id: (out) (optional): of the object in whose crop this one was found
 *
 * Returns: %FALSE if it has none
 */
gboolean gst_tpu_object_get_parent (const GstTpuObject *object, guint *id);

/**
 * gst_tpu_object_get_track:
 *
 * Returns: the number that the object keeps from frame to frame; 0 if it has none
 */
guint64 gst_tpu_object_get_track (const GstTpuObject *object);

/**
 * gst_tpu_object_is_predicted:
 *
 * Returns: whether tputrack carried the object here, and no model saw it in this frame
 */
gboolean gst_tpu_object_is_predicted (const GstTpuObject *object);

/**
 * gst_tpu_object_get_age:
 *
 * Returns: the time since its track was first seen; 0 if it has none
 */
GstClockTime gst_tpu_object_get_age (const GstTpuObject *object);

/**
 * gst_tpu_object_is_stationary:
 *
 * Returns: whether its track stays in place
 */
gboolean gst_tpu_object_is_stationary (const GstTpuObject *object);

/**
 * gst_tpu_object_get_speed:
 * @speed: (out): in pixels a second
 * @heading: (out): in degrees, clockwise from up
 *
 * Returns: %FALSE if it has no track, or has only just been found
 */
gboolean gst_tpu_object_get_speed (const GstTpuObject *object, gfloat *speed, gfloat *heading);

/**
 * gst_tpu_object_get_ground_speed:
 * @speed: (out): in metres a second
 * @heading: (out): in degrees, from the ground's y axis towards its x axis
 *
 * Returns: %FALSE if that is not known, as without tputrack's `ground`
 */
gboolean gst_tpu_object_get_ground_speed (const GstTpuObject *object, gfloat *speed,
                                          gfloat *heading);

/**
 * gst_tpu_object_get_dwell:
 * @duration: (out): its time there so far
 *
 * Returns: (nullable): the name of a zone that its track has entered and not left; %NULL past the
 * last
 */
const gchar *gst_tpu_object_get_dwell (const GstTpuObject *object, guint index,
                                       GstClockTime *duration);

/**
 * gst_tpu_object_get_attribute:
 *
 * Returns: (transfer none) (nullable): a class that a later model gave the object, each model's
 * best first; %NULL past the last. In JSON these are the object's `classes`.
 */
const GstTpuClass *gst_tpu_object_get_attribute (const GstTpuObject *object, guint index);

/**
 * gst_tpu_object_get_embedding:
 * @length: (out): 0 if there is none
 *
 * Returns: (transfer none) (array length=length) (nullable): the values
 */
const gfloat *gst_tpu_object_get_embedding (const GstTpuObject *object, guint *length);

/**
 * gst_tpu_object_get_nth_embedding:
 * @model: (out) (transfer none):
 * @values: (out) (transfer none) (array length=length):
 * @length: (out):
 *
 * Gives each model's embedding of the object, the last model's last.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_nth_embedding (const GstTpuObject *object, guint index,
                                           const gchar **model, const gfloat **values,
                                           guint *length);

/**
 * gst_tpu_object_get_text:
 * @model: (out) (transfer none):
 * @text: (out) (transfer none): lives only as long as @object does
 * @score: (out):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_text (const GstTpuObject *object, guint index, const gchar **model,
                                  const gchar **text, gfloat *score);

/**
 * gst_tpu_object_get_map:
 * @model: (out) (transfer none):
 * @name: (out) (transfer none): the layer's; lives only as long as @object does
 * @width: (out): in cells
 * @height: (out): in cells
 * @cells: (out) (transfer none) (array length=length): row after row
 * @length: (out): @width times @height
 *
 * Gets a grid of numbers, such as depths, that lies over the object's crop.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_map (const GstTpuObject *object, guint index, const gchar **model,
                                 const gchar **name, guint *width, guint *height,
                                 const gfloat **cells, guint *length);

/**
 * gst_tpu_object_get_map_area:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gets the box that map @index is stretched over. With a letterbox it reaches past the picture.
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_map_area (const GstTpuObject *object, guint index, gfloat *x, gfloat *y,
                                      gfloat *width, gfloat *height);

/**
 * gst_tpu_object_get_values:
 * @model: (out) (transfer none):
 * @name: (out) (transfer none): lives only as long as @object does
 * @values: (out) (transfer none) (array length=length):
 * @length: (out):
 *
 * Returns: %FALSE past the last
 */
gboolean gst_tpu_object_get_values (const GstTpuObject *object, guint index, const gchar **model,
                                    const gchar **name, const gfloat **values, guint *length);

/**
 * gst_tpu_object_get_zone:
 *
 * Returns: (nullable): the name of a zone that the object is in; %NULL past the last
 */
const gchar *gst_tpu_object_get_zone (const GstTpuObject *object, guint index);

const gchar *gst_tpu_class_get_model (const GstTpuClass *klass);

/**
 * gst_tpu_class_get_index:
 *
 * Returns: the model's own number for the class; -1 if another plugin's element gave it
 */
gint gst_tpu_class_get_index (const GstTpuClass *klass);

/**
 * gst_tpu_class_get_label:
 *
 * Returns: (nullable): %NULL if the model has no name for the class
 */
const gchar *gst_tpu_class_get_label (const GstTpuClass *klass);

/**
 * gst_tpu_class_peek_label: (rename-to gst_tpu_class_get_label)
 *
 * As gst_tpu_class_get_label(), which keeps each different label until the process ends. This keeps
 * none, so it suits labels that an application makes up without end.
 *
 * Returns: (transfer none) (nullable): a label that lives only as long as @klass does
 */
const gchar *gst_tpu_class_peek_label (const GstTpuClass *klass);

gfloat gst_tpu_class_get_score (const GstTpuClass *klass);

/**
 * gst_tpu_mask_get_cells:
 * @columns: (out):
 * @rows: (out):
 *
 * Returns: (transfer none): the rows, without padding
 */
GBytes *gst_tpu_mask_get_cells (const GstTpuMask *mask, guint *columns, guint *rows);

/**
 * gst_tpu_mask_get_area:
 * @x: (out):
 * @y: (out):
 * @width: (out):
 * @height: (out):
 *
 * Gives the pixels that the grid is stretched over. They may reach past the frame.
 */
void gst_tpu_mask_get_area (const GstTpuMask *mask, gfloat *x, gfloat *y, gfloat *width,
                            gfloat *height);

G_END_DECLS
