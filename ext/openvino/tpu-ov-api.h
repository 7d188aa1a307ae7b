/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The part of OpenVINO's C API that this back end uses. The library is opened at run time. */

#pragma once

#include "tpu-host.h"

G_BEGIN_DECLS

typedef struct _OvCore OvCore;
typedef struct _OvModel OvModel;
typedef struct _OvCompiled OvCompiled;
typedef struct _OvRequest OvRequest;
typedef struct _OvPort OvPort;
typedef struct _OvTensor OvTensor;

typedef struct {
  gint64 rank;
  gint64 *dims;
} OvShape;

/* A size that is known has two equal bounds. */
typedef struct {
  gint64 least, most;
} OvRange;

typedef struct {
  OvRange rank;
  OvRange *dims;
} OvPartialShape;

typedef struct {
  const gchar *key, *value;
} OvProperty;

typedef struct {
  const gchar *build, *title;
} OvVersion;

typedef struct {
  gchar **names;
  gsize count;
} OvDevices;

#define OV_OPERATOR_RAN 2

typedef struct {
  gint state;
  gint64 wall_us, cpu_us;
  const gchar *name, *kernel, *type;
} OvOperator;

typedef struct {
  OvOperator *operators;
  gsize count;
} OvProfile;

/* Each is the library's function ov_NAME. A gint result is a status for tpu_ov_check(). */
#define TPU_OV_FUNCTIONS(F)                                                                        \
  F (gint, get_openvino_version, OvVersion *)                                                      \
  F (void, version_free, OvVersion *)                                                              \
  F (gchar *, get_last_err_msg, void)                                                              \
  F (void, free, const gchar *)                                                                    \
  F (gint, core_create, OvCore **)                                                                 \
  F (void, core_free, OvCore *)                                                                    \
  F (gint, core_get_available_devices, OvCore *, OvDevices *)                                      \
  F (void, available_devices_free, OvDevices *)                                                    \
  F (gint, core_get_property, OvCore *, const gchar *, const gchar *, gchar **)                    \
  F (gint, core_set_properties, OvCore *, const gchar *, gsize, const OvProperty *)                \
  F (gint, core_read_model, OvCore *, const gchar *, const gchar *, OvModel **)                    \
  F (gint, core_read_model_from_memory_buffer, OvCore *, const gchar *, gsize, OvTensor *,         \
     OvModel **)                                                                                   \
  F (gint, core_compile_model_props, OvCore *, OvModel *, const gchar *, gsize,                    \
     const OvProperty *, OvCompiled **)                                                            \
  F (gint, core_import_model, OvCore *, const gchar *, gsize, const gchar *, OvCompiled **)        \
  F (void, model_free, OvModel *)                                                                  \
  F (gint, compiled_model_export_model, OvCompiled *, const gchar *)                               \
  F (gint, compiled_model_get_property, OvCompiled *, const gchar *, gchar **)                     \
  F (gint, compiled_model_inputs_size, OvCompiled *, gsize *)                                      \
  F (gint, compiled_model_outputs_size, OvCompiled *, gsize *)                                     \
  F (gint, compiled_model_input_by_index, OvCompiled *, gsize, OvPort **)                          \
  F (gint, compiled_model_output_by_index, OvCompiled *, gsize, OvPort **)                         \
  F (gint, compiled_model_create_infer_request, OvCompiled *, OvRequest **)                        \
  F (void, compiled_model_free, OvCompiled *)                                                      \
  F (gint, port_get_any_name, OvPort *, gchar **)                                                  \
  F (gint, port_get_element_type, OvPort *, guint *)                                               \
  F (gint, port_get_partial_shape, OvPort *, OvPartialShape *)                                     \
  F (void, partial_shape_free, OvPartialShape *)                                                   \
  F (void, output_const_port_free, OvPort *)                                                       \
  F (gint, tensor_create_from_host_ptr, guint, OvShape, gpointer, OvTensor **)                     \
  F (gint, tensor_get_shape, OvTensor *, OvShape *)                                                \
  F (gint, shape_free, OvShape *)                                                                  \
  F (gint, tensor_data, OvTensor *, gpointer *)                                                    \
  F (void, tensor_free, OvTensor *)                                                                \
  F (gint, infer_request_set_input_tensor_by_index, OvRequest *, gsize, OvTensor *)                \
  F (gint, infer_request_set_output_tensor_by_index, OvRequest *, gsize, OvTensor *)               \
  F (gint, infer_request_get_output_tensor_by_index, OvRequest *, gsize, OvTensor **)              \
  F (gint, infer_request_infer, OvRequest *)                                                       \
  F (gint, infer_request_cancel, OvRequest *)                                                      \
  F (gint, infer_request_get_profiling_info, OvRequest *, OvProfile *)                             \
  F (void, profiling_info_list_free, OvProfile *)                                                  \
  F (void, infer_request_free, OvRequest *)

#define TPU_OV_MEMBER(result, name, ...) result (*name) (__VA_ARGS__);

typedef struct {
  TPU_OV_FUNCTIONS (TPU_OV_MEMBER)
  const gchar *version; /* "OpenVINO 2026.5.1" */
} TpuOv;

/* Read-only, and valid after a good tpu_ov_open(). */
extern TpuOv tpu_ov;

/* Safe from any thread. A failure is not remembered: the library may be installed later. */
gboolean tpu_ov_open (GError **error);

/* Returns: (transfer none) (nullable): a core for questions about devices. It lives for ever, and
 * so keeps the devices' plug-ins loaded. */
OvCore *tpu_ov_get_core (GError **error);

/* The error's message is the library's reason, as a clause. */
gboolean tpu_ov_check (gint status, GError **error);

/* Frees the library's @text (nullable). Returns: (transfer full): it, as valid UTF-8 */
gchar *tpu_ov_take_string (gchar *text);

/* Returns: FALSE if the library's element type @theirs has no TpuDataType */
gboolean tpu_ov_read_type (guint theirs, TpuDataType *type);

/* Returns: (transfer full) (nullable): a tensor in the memory at @data */
OvTensor *tpu_ov_wrap (TpuDataType type, const TpuShape *shape, gconstpointer data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OvModel, tpu_ov.model_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OvPort, tpu_ov.output_const_port_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OvTensor, tpu_ov.tensor_free)

G_END_DECLS
