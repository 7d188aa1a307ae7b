/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include <gst/tpu/gsttpumeta.h>

G_BEGIN_DECLS

/**
 * GstTpuEditor:
 *
 * A set of changes to the results of one frame. Buffers share their results, so the editor works on
 * a copy, and nothing else sees a change before gst_tpu_editor_apply().
 *
 * Objects are named by their ids, which do not change while the editor lives. Coordinates are
 * pixels of the frame that the editor's caps describe. Text is UTF-8, and all arguments are copied.
 * A function that fails has changed nothing. An editor is for one thread at a time.
 */
typedef struct _GstTpuEditor GstTpuEditor;

/**
 * GST_TPU_FRAME:
 *
 * Stands for the whole frame, in the place of an object's id.
 */
#define GST_TPU_FRAME (-1)

/**
 * GstTpuAttributeKind:
 * @GST_TPU_ATTRIBUTE_CLASSES: a classifier's classes, which leaves out an object's own class
 * @GST_TPU_ATTRIBUTE_EMBEDDING: a feature vector
 * @GST_TPU_ATTRIBUTE_KEYPOINTS: an object's points
 * @GST_TPU_ATTRIBUTE_MASK: an object's shape
 * @GST_TPU_ATTRIBUTE_SEGMENTS: the parts of a frame that belong to each class
 * @GST_TPU_ATTRIBUTE_TEXT: what was read
 * @GST_TPU_ATTRIBUTE_VALUES: plain numbers under a name
 * @GST_TPU_ATTRIBUTE_MAP: a number for each place, such as its depth
 */
typedef enum {
  GST_TPU_ATTRIBUTE_CLASSES,
  GST_TPU_ATTRIBUTE_EMBEDDING,
  GST_TPU_ATTRIBUTE_KEYPOINTS,
  GST_TPU_ATTRIBUTE_MASK,
  GST_TPU_ATTRIBUTE_SEGMENTS,
  GST_TPU_ATTRIBUTE_TEXT,
  GST_TPU_ATTRIBUTE_VALUES,
  GST_TPU_ATTRIBUTE_MAP,
} GstTpuAttributeKind;

/**
 * GstTpuEditorError:
 * @GST_TPU_EDITOR_ERROR_VALUE: an argument is out of its range, or is not UTF-8
 * @GST_TPU_EDITOR_ERROR_NO_OBJECT: no object has the id, or it was removed
 * @GST_TPU_EDITOR_ERROR_LIMIT: the frame or the object cannot hold more
 * @GST_TPU_EDITOR_ERROR_BUFFER: the buffer is not writable, or its results do not suit the editor
 */
typedef enum {
  GST_TPU_EDITOR_ERROR_VALUE,
  GST_TPU_EDITOR_ERROR_NO_OBJECT,
  GST_TPU_EDITOR_ERROR_LIMIT,
  GST_TPU_EDITOR_ERROR_BUFFER,
} GstTpuEditorError;

#define GST_TPU_EDITOR_ERROR (gst_tpu_editor_error_quark ())
GQuark gst_tpu_editor_error_quark (void);

#define GST_TYPE_TPU_EDITOR (gst_tpu_editor_get_type ())
GType gst_tpu_editor_get_type (void);

/**
 * gst_tpu_editor_new:
 * @buffer: (transfer none): a frame, with or without results; the editor does not hold it
 * @caps: (transfer none): the raw video caps of @buffer
 * @model: the name that all which this editor adds will have as its model. It is kept until the
 *   process ends.
 *
 * Returns: (transfer full): an editor, to be released with g_object_unref(); %NULL on error
 */
GstTpuEditor *gst_tpu_editor_new (GstBuffer *buffer, const GstCaps *caps, const gchar *model,
                                  GError **error);

/**
 * gst_tpu_editor_get_meta:
 *
 * Gives the results as they were when the editor was made, in its pixels, and with the objects that
 * other plugins attached. Changes do not show in them, so a loop over them may make any change.
 *
 * Returns: (transfer none): results that live as long as @editor
 */
const GstTpuMeta *gst_tpu_editor_get_meta (GstTpuEditor *editor);

/**
 * gst_tpu_editor_add_object:
 * @label: (nullable): the name of its class
 * @index: the number of its class, or -1 if it has only a label
 * @score: from 0 to 1
 *
 * Adds an object, whose box is clipped to the frame. A box that is wholly outside is refused.
 *
 * Returns: its id; -1 on error
 */
gint gst_tpu_editor_add_object (GstTpuEditor *editor, const gchar *label, gint index, gfloat score,
                                gfloat x, gfloat y, gfloat width, gfloat height, GError **error);

/**
 * gst_tpu_editor_remove_object:
 *
 * Removes an object with its attributes. Its children stay, without a parent. `tpuoverlay hide=`
 * still hides the place where it was found.
 */
gboolean gst_tpu_editor_remove_object (GstTpuEditor *editor, gint id, GError **error);

/**
 * gst_tpu_editor_set_box:
 *
 * Gives an object another box, as in gst_tpu_editor_add_object(). Its keypoints and its mask stay
 * where they are, and it loses its corners.
 */
gboolean gst_tpu_editor_set_box (GstTpuEditor *editor, gint id, gfloat x, gfloat y, gfloat width,
                                 gfloat height, GError **error);

/**
 * gst_tpu_editor_set_class:
 * @label: (nullable): as in gst_tpu_editor_add_object()
 *
 * Gives an object another class and score. It keeps its model, by which tputrack knows the frames
 * that were skipped.
 */
gboolean gst_tpu_editor_set_class (GstTpuEditor *editor, gint id, const gchar *label, gint index,
                                   gfloat score, GError **error);

/**
 * gst_tpu_editor_set_parent:
 * @parent: an id that is less than @id, or %GST_TPU_FRAME for no parent
 */
gboolean gst_tpu_editor_set_parent (GstTpuEditor *editor, gint id, gint parent, GError **error);

/**
 * gst_tpu_editor_set_track:
 * @track: a number from the application's own tracker, or 0 for none. A later tputrack replaces it.
 */
gboolean gst_tpu_editor_set_track (GstTpuEditor *editor, gint id, guint64 track, GError **error);

/**
 * gst_tpu_editor_add_class:
 * @owner: an object's id, or %GST_TPU_FRAME
 * @label: (nullable): as in gst_tpu_editor_add_object()
 *
 * Adds a class as a classifier would. The classes are kept with the best first.
 */
gboolean gst_tpu_editor_add_class (GstTpuEditor *editor, gint owner, const gchar *label, gint index,
                                   gfloat score, GError **error);

/**
 * gst_tpu_editor_add_text:
 * @owner: an object's id, or %GST_TPU_FRAME
 * @score: from 0 to 1
 */
gboolean gst_tpu_editor_add_text (GstTpuEditor *editor, gint owner, const gchar *text, gfloat score,
                                  GError **error);

/**
 * gst_tpu_editor_set_values:
 * @owner: an object's id, or %GST_TPU_FRAME
 * @values: (array length=length): finite numbers, which replace this model's of the same @name
 */
gboolean gst_tpu_editor_set_values (GstTpuEditor *editor, gint owner, const gchar *name,
                                    const gfloat *values, guint length, GError **error);

/**
 * gst_tpu_editor_set_embedding:
 * @owner: an object's id, or %GST_TPU_FRAME
 * @values: (array length=length): finite numbers, which replace this model's embedding
 */
gboolean gst_tpu_editor_set_embedding (GstTpuEditor *editor, gint owner, const gfloat *values,
                                       guint length, GError **error);

/**
 * gst_tpu_editor_add_keypoint:
 * @name: (nullable): is kept until the process ends
 * @score: from 0 to 1, or -1 for none
 *
 * Puts a point after those that this model has given the object. An object shows the points of the
 * last model that gave it any.
 */
gboolean gst_tpu_editor_add_keypoint (GstTpuEditor *editor, gint id, const gchar *name, gfloat x,
                                      gfloat y, gfloat score, GError **error);

/**
 * gst_tpu_editor_set_mask:
 * @cells: (array length=size) (element-type guint8): rows without padding; 0 is off the object
 * @size: a multiple of @columns
 *
 * Gives an object a mask, which is stretched over the rectangle @x, @y, @width, @height.
 */
gboolean gst_tpu_editor_set_mask (GstTpuEditor *editor, gint id, const guint8 *cells, gsize size,
                                  guint columns, gfloat x, gfloat y, gfloat width, gfloat height,
                                  GError **error);

/**
 * gst_tpu_editor_remove_attributes:
 * @owner: an object's id, or %GST_TPU_FRAME
 * @model: (nullable): whose to remove; %NULL for every model's
 *
 * Removes the attributes of one kind, if there are any.
 */
gboolean gst_tpu_editor_remove_attributes (GstTpuEditor *editor, gint owner,
                                           GstTpuAttributeKind kind, const gchar *model,
                                           GError **error);

/**
 * gst_tpu_editor_mark_searched:
 *
 * Says that the application has searched this frame for classes of its own, also if it found none.
 * `classes=` and `hide=` then accept names that no model has, and `hide=` trusts the application to
 * have added all of them. Adding an object says the same.
 */
void gst_tpu_editor_mark_searched (GstTpuEditor *editor);

/**
 * gst_tpu_editor_apply:
 * @buffer: (transfer none): the editor's buffer or a copy of it, which must be writable
 *
 * Puts the changed results on @buffer, and rewrites GStreamer's own metas to match. The objects are
 * numbered from 0 again. It fails if @buffer has been given other results since the editor was
 * made, because those would be lost.
 */
gboolean gst_tpu_editor_apply (GstTpuEditor *editor, GstBuffer *buffer, GError **error);

/**
 * GstTpuEditFunc:
 * @editor: (transfer none): is applied when the function returns
 * @buffer: (transfer none): the frame, to be read only
 * @user_data: (closure): as given to gst_tpu_pad_add_edit_probe()
 *
 * Is called in the streaming thread, for each frame.
 */
typedef void (*GstTpuEditFunc) (GstTpuEditor *editor, GstBuffer *buffer, gpointer user_data);

/**
 * gst_tpu_pad_add_edit_probe:
 * @model: as in gst_tpu_editor_new()
 * @func: (scope notified) (closure user_data) (destroy notify): makes the changes
 *
 * Lets @func edit the results of each frame that passes @pad. A buffer that others hold too is
 * replaced by one that shares its pixels, which a probe in Python cannot do by itself. If a frame
 * cannot be edited, the pad's element posts an error and the frame does not pass.
 *
 * Returns: an id for gst_pad_remove_probe()
 */
gulong gst_tpu_pad_add_edit_probe (GstPad *pad, const gchar *model, GstTpuEditFunc func,
                                   gpointer user_data, GDestroyNotify notify);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuEditor, g_object_unref)

G_END_DECLS
