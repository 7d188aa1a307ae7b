/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-fingerprint.h"

#include "base/tpu-onnx-schema.h"
#include "base/tpu-protobuf.h"
#include "base/tpu-tflite-graph.h"

#include <string.h>

/* Names after this many bytes are not looked at, since a hostile TFLite file can repeat one. */
#define MAX_NAMES (4 << 20)

/* How the picture reaches the first convolution. Each says more than the one before. */
typedef enum {
  ENTRY_COMPUTED, /* through arithmetic, so the graph may hold its own normalisation */
  ENTRY_PLAIN,    /* with its values as they are */
  ENTRY_EVEN,     /* and padded alike on all sides, unlike weights that came from TensorFlow */
} Entry;

typedef struct {
  GString *names; /* of operators, values and weights, each on a line */
  GString *stem;  /* those of the first convolution */
  Entry entry;
} Marks;

/* A name matches with any of "./" for a dot, since PyTorch's two exporters differ in that. */
static const struct {
  const gchar *maker;
  const gchar *stem;   /* (nullable): the start of a name of the first convolution */
  const gchar *has[2]; /* (nullable): parts of names */
  const gchar *lacks;  /* (nullable) */
  Entry entry;         /* the least */
  TpuPresetId preset;
} fingerprints[] = {
  /* clang-format off */
  { "Keras, with its rescaling in the graph", NULL, { "rescaling" }, NULL, ENTRY_COMPUTED, TPU_PRESET_RAW },
  { "Teachable Machine", NULL, { "dense_Dense2", "sequential_1" }, NULL, ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "Keras' MobileNet", NULL, { "expanded_conv_depthwise", "block_16_project" }, NULL, ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "Keras' MobileNet", NULL, { "conv_dw_1", "conv_pw_13" }, NULL, ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "Keras' Xception", NULL, { "block1_conv1", "block14_sepconv2" }, NULL, ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "Keras' ResNet V2", NULL, { "conv2_block1_preact" }, NULL, ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "TensorFlow's MobileNet", NULL, { "MobilenetV" }, "hub_input", ENTRY_PLAIN, TPU_PRESET_SIGNED },
  { "TensorFlow's Inception", NULL, { "InceptionV" }, "hub_input", ENTRY_PLAIN, TPU_PRESET_SIGNED },
  /* timm's MobileNet V1 has none of these layers, and takes -1..1. */
  { "timm", "conv_stem.", { "blocks.0", "conv_pwl" }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "timm", "conv_stem.", { "blocks.0", "pw_proj" }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "timm", "conv_stem.", { "blocks.0", ".se." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  /* ArcFace's ResNets have the same names but no pooling, and take -1..1. */
  { "a ResNet of torchvision or timm", "conv1.", { "layer4.", "\nMaxPool\n" }, "\nPRelu\n", ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "features.0.0.", { "classifier." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "features.features.0.features.0.0.", { "classifier." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "features.conv0.", { "denseblock4" }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "conv1.", { "stage4.", "branch2." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "stem.", { "trunk_output." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "conv_proj.", { "encoder_layer_0" }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  { "torchvision", "backbone.", { "classifier.0.", "classifier.4." }, NULL, ENTRY_EVEN, TPU_PRESET_IMAGENET },
  /* clang-format on */
};

static void
add_name (GString *names, TpuProto name)
{
  gsize start = names->len;

  if (names->len + name.size > MAX_NAMES || name.size == 0)
    return;
  g_string_append_len (names, (const gchar *) name.data + (*name.data == '/'),
                       name.size - (*name.data == '/'));
  g_strdelimit (names->str + start, "/", '.');
  g_string_append_c (names, '\n');
}

static void
add_node (GString *names, TpuProto node)
{
  add_name (names, tpu_proto_get (node, ONNX_NODE_OP_TYPE));
  add_name (names, tpu_proto_get (node, ONNX_NODE_NAME));
  add_name (names, tpu_proto_get_nth (node, ONNX_NODE_INPUT, 1));
}

static gboolean
is_padded_evenly (TpuProto node)
{
  TpuProto attribute, pads;
  guint64 pad, first = G_MAXUINT64;

  while (tpu_proto_take (&node, ONNX_NODE_ATTRIBUTE, &attribute)) {
    g_autofree gchar *name = tpu_proto_to_string (tpu_proto_get (attribute, ONNX_ATTRIBUTE_NAME));
    g_autofree gchar *text = tpu_proto_to_string (tpu_proto_get (attribute, ONNX_ATTRIBUTE_STRING));

    if (g_str_equal (name, "auto_pad") && g_str_has_prefix (text, "SAME"))
      return FALSE;
    if (!g_str_equal (name, "pads"))
      continue;
    while (tpu_proto_take (&attribute, ONNX_ATTRIBUTE_INTS, &pads)) {
      while (tpu_proto_take_varint (&pads, &pad)) {
        if (first != G_MAXUINT64 && pad != first)
          return FALSE;
        first = pad;
      }
    }
  }
  return TRUE;
}

/* Nodes are stored in the order in which they run, so one pass follows the picture. */
static void
read_onnx (Marks *marks, TpuProto model)
{
  static const gchar *const harmless[] = {
    "Transpose", "Identity", "Cast", "Pad", "QuantizeLinear", "DequantizeLinear", NULL,
  };
  TpuProto graph = tpu_proto_get (model, ONNX_MODEL_GRAPH), node;
  TpuProto picture = tpu_proto_get (tpu_proto_get (graph, ONNX_GRAPH_INPUT), ONNX_VALUE_NAME);
  gboolean is_padded = FALSE;

  while (tpu_proto_take (&graph, ONNX_GRAPH_NODE, &node)) {
    g_autofree gchar *type = NULL;

    add_node (marks->names, node);
    if (picture.size == 0 || !tpu_proto_equal (tpu_proto_get (node, ONNX_NODE_INPUT), picture))
      continue;
    type = tpu_proto_to_string (tpu_proto_get (node, ONNX_NODE_OP_TYPE));
    is_padded |= g_str_equal (type, "Pad");
    if (g_str_equal (type, "Conv") || g_str_equal (type, "QLinearConv")) {
      add_node (marks->stem, node);
      marks->entry = !is_padded && is_padded_evenly (node) ? ENTRY_EVEN : ENTRY_PLAIN;
    }
    if (g_strv_contains (harmless, type))
      picture = tpu_proto_get (node, ONNX_NODE_OUTPUT);
    else if (!g_str_equal (type, "Shape"))
      picture.size = 0;
  }
}

static void
read_tflite (Marks *marks, TpuFlatTable model)
{
  const TpuTfliteGraph graph = tpu_tflite_get_graph (model, 0);
  guint picture = tpu_tflite_get_index (graph.inputs, 0);

  for (guint i = 0; i < graph.tensors.length; i++) {
    const gchar *name = tpu_flat_string (tpu_flat_table_at (graph.tensors, i), TENSOR_NAME);

    add_name (marks->names, (TpuProto){ (const guint8 *) name, strnlen (name, 1024) });
  }
  for (guint i = 0; i < graph.operators.length; i++) {
    TpuFlatTable op = tpu_flat_table_at (graph.operators, i);
    guint code = tpu_tflite_get_builtin (&graph, op);

    if (tpu_tflite_get_index (tpu_flat_vector (op, OPERATOR_INPUTS, 4), 0) != picture)
      continue;
    if (code != OP_PAD && code != OP_TRANSPOSE && code != OP_QUANTIZE) {
      marks->entry = code == OP_CONV_2D ? ENTRY_PLAIN : ENTRY_COMPUTED;
      return;
    }
    picture = tpu_tflite_get_index (tpu_flat_vector (op, OPERATOR_OUTPUTS, 4), 0);
  }
}

static gboolean
has (const GString *names, const gchar *part)
{
  return !part || strstr (names->str, part);
}

/* Intel's own models all take BGR in 0..255. Their graphs reach us only through converters, which
 * keep no mark but the zoo's way to name a model, as in face-detection-retail-0004: a task, a
 * market, and a serial number that is no year. */
static gboolean
is_from_intel (const gchar *path)
{
  return g_regex_match_simple ("[-_](detection|detector|recognition|reidentification|estimation|"
                               "regression|segmentation|landmarks[-_]35)[-_](adas|barrier|"
                               "crossroad|retail)[-_]0\\d{3}(?!\\d)[^/]*$",
                               path, G_REGEX_RAW, 0);
}

/* Some of timm's weights are trained on other ranges than their architecture's usual one. Only the
 * tag in their name, which often names the file or its folder, shows that. */
static gboolean
has_unusual_tag (const gchar *path)
{
  return g_regex_match_simple (
      "[._-](ra4[_-]e|e3600[_-]r|e3000[_-]r|miil|pruned[._-]in1k)[^/]*(/[^/]*)?$", path,
      G_REGEX_RAW, 0);
}

gboolean
tpu_fingerprint_find (GBytes *model, const gchar *path, TpuPreset *preset)
{
  const TpuFlatTable root = tpu_tflite_get_model (model);
  g_autoptr (GString) names = g_string_new ("\n"), stem = g_string_new ("\n");
  Marks marks = { names, stem, ENTRY_COMPUTED };

  if (root.data)
    read_tflite (&marks, root);
  else
    read_onnx (&marks, tpu_proto_from_bytes (model));

  for (guint i = 0; i < G_N_ELEMENTS (fingerprints); i++) {
    g_autofree gchar *start = g_strconcat ("\n", fingerprints[i].stem, NULL);

    if (marks.entry < fingerprints[i].entry || !has (stem, start) ||
        !has (names, fingerprints[i].has[0]) || !has (names, fingerprints[i].has[1]) ||
        (fingerprints[i].lacks && has (names, fingerprints[i].lacks)))
      continue;
    /* The file's name points to another preprocessing than its graph does, so neither is believed.
     */
    if (is_from_intel (path) || has_unusual_tag (path))
      return FALSE;
    *preset = *tpu_preset_get (fingerprints[i].preset);
    preset->name = fingerprints[i].maker;
    /* Teachable Machine's own sample code cuts out the largest centred square. */
    if (g_str_equal (preset->name, "Teachable Machine"))
      preset->crop_fraction = 1;
    return TRUE;
  }
  *preset = *tpu_preset_get (TPU_PRESET_RAW_BGR);
  preset->name = "Intel's zoo";
  return is_from_intel (path);
}
