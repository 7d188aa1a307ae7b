/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The gst-tpu command: the runtime without a pipeline. */

#include "tpu-commands.h"
#include "tpu-secrets.h"

#include <errno.h>
#include <locale.h>

static const TpuCommand commands[] = {
  { "devices", "", "List the devices, and the back ends that cannot run", tpu_command_devices,
    "devices\n"
    "devices --json" },
  { "inspect", "MODEL", "Show a model's layers, and how it is read", tpu_command_inspect,
    "inspect yolov8n.onnx\n"
    "inspect --labels coco.txt --json ssd.tflite\n"
    "inspect resnet.onnx --write-description" },
  { "bench", "MODEL", "Measure load time, latency and throughput", tpu_command_bench,
    "bench yolov8n.onnx\n"
    "bench yolov8n.onnx --instances 1,2 --threads 1,2\n"
    "bench yolov8n.onnx --sweep" },
  { "run", "MODEL [MEDIA...]", "Run a model on pictures and videos, or on tensors", tpu_command_run,
    "run yolov8n.onnx street.jpg\n"
    "run yolov8n.onnx photos/ --annotate drawn/ --output found.jsonl\n"
    "run yolov8n.onnx clips/ --output found.jsonl --checkpoint found.checkpoint\n"
    "run speech.tflite --input audio=frames.npy --output-dir out --format npy --dequantize\n"
    "run lstm.onnx --input x=steps/ --state h_out:h_in --output-dir out" },
  { "self-test", "MODEL", "Compare each device with the CPU, and print a report",
    tpu_command_self_test,
    "self-test yolov8n.tflite\n"
    "self-test yolov8n.onnx --device tensorrt:0 --options precision=fp16\n"
    "self-test mobilenet_edgetpu.tflite --reference mobilenet.tflite\n"
    "self-test kserve://gpu1:8000/yolox --reference yolox_nano.onnx" },
  { "keygen", "", "Make a key pair for signatures, or a key file for sealing", tpu_command_keygen,
    "keygen\n"
    "keygen --no-password --secret-key ci.key\n"
    "keygen --key-file door.key" },
  { "sign", "FILE...", "Sign models and their side files", tpu_command_sign,
    "sign door.onnx labels.txt\n"
    "sign --secret-key ci.key --together door.onnx door.description labels.txt" },
  { "verify", "FILE...", "Check the signatures of files", tpu_command_verify,
    "verify --trusted-key gst-tpu.pub door.onnx labels.txt" },
  { "seal", "MODEL", "Encrypt a model with a key file", tpu_command_seal,
    "seal --key-file door.key door.onnx" },
};

static void
print_usage (FILE *to)
{
  fputs ("Usage: gst-tpu COMMAND [OPTION...]\n\nCommands:\n", to);
  for (guint i = 0; i < G_N_ELEMENTS (commands); i++)
    fprintf (to, "  %-9s %-17s %s\n", commands[i].name, commands[i].operands, commands[i].about);
  fputs ("\nExamples:\n"
         "  gst-tpu inspect yolov8n.onnx\n"
         "  gst-tpu run yolov8n.onnx photos/ --annotate drawn/\n"
         "\n'gst-tpu COMMAND --help' lists a command's options, and 'gst-tpu --version' gives the "
         "version.\nThe exit status is 0, or 1 for a failure, or 2 for a wrong command line.\n",
         to);
}

static gint
dispatch (gint argc, gchar **argv)
{
  gchar *help[] = { NULL, (gchar *) "--help", NULL }, **args = argv + 1;

  if (argc == 2 && g_strv_contains ((const gchar *[]){ "--help", "-h", "help", NULL }, argv[1])) {
    print_usage (stdout);
    return TPU_EXIT_OK;
  }
  if (argc == 2 && g_str_equal (argv[1], "--version")) {
    puts (PACKAGE " " PACKAGE_VERSION);
    return TPU_EXIT_OK;
  }
  if (argc == 3 && g_str_equal (argv[1], "help")) {
    help[0] = argv[2];
    args = help;
  }

  for (guint i = 0; argc > 1 && i < G_N_ELEMENTS (commands); i++) {
    if (!g_str_equal (args[0], commands[i].name))
      continue;
    tpu_command_begin (&commands[i]);
    /* The others have GStreamer for GST_DEBUG alone. */
    if (commands[i].run != tpu_command_run)
      tpu_command_start_gstreamer (FALSE);
    return commands[i].run (args);
  }
  if (argc > 1)
    tpu_command_say ("There is no command '%s'.", args[0]);
  print_usage (stderr);
  return TPU_EXIT_USAGE;
}

int
main (int argc, char **argv)
{
  gint status;

  /* The environment is safe to change only here, before any thread has started. */
  g_setenv ("ORT_DISABLE_TELEMETRY", "1", TRUE);
  setlocale (LC_CTYPE, "");
  tpu_secrets_note (argv);
  status = dispatch (argc, argv);
  if (fflush (stdout) == 0 && !ferror (stdout))
    return status;
  tpu_command_say ("Cannot write to standard output: %s.", g_strerror (errno));
  return TPU_EXIT_FAILED;
}
