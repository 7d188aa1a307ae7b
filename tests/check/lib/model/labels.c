/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "base/tpu-error.h"
#include "model/tpu-label-file.h"
#include "model/tpu-labels.h"
#include "store/tpu-file.h"
#include "support/tpu-test.h"

typedef struct {
  const gchar *file, *text;
  guint n_classes;
  const gchar *want;
} Case;

/* Returns: (transfer full): the names with bars between, then any remark; or the error */
static gchar *
read_and_fit (const Case *test, TpuBackground background)
{
  static guint serial;
  g_autofree gchar *name = g_strdup_printf ("%u/%s", serial++, test->file);
  g_autofree gchar *path = test_write_file (name, test->text, -1), *remark = NULL;
  g_autoptr (GError) error = NULL;
  g_autoptr (TpuLabels) labels = tpu_labels_read (NULL, path, NULL, &error);
  g_autoptr (GPtrArray) names =
      labels ? tpu_labels_fit (labels, test->n_classes, background, &remark, &error) : NULL;
  GString *text = g_string_new (error ? error->message : "");

  for (guint i = 0; names && i < names->len; i++)
    g_string_append_printf (text, "%s%s", i > 0 ? "|" : "",
                            names->pdata[i] ? (const gchar *) names->pdata[i] : "");
  if (remark)
    g_string_append_printf (text, " # %s", remark);
  return g_string_free (text, FALSE);
}

static void
assert_cases (const Case *cases, guint count, TpuBackground background)
{
  for (guint i = 0; i < count; i++) {
    g_autofree gchar *got = read_and_fit (&cases[i], background);

    fail_unless (g_pattern_match_simple (cases[i].want, got), "%s\nread as: %s", cases[i].text,
                 got);
  }
}

GST_START_TEST (test_every_form_gives_the_same_names)
{
  static const gchar *const forms[][2] = {
    { "a.txt", "person\ntraffic light\n猫" },
    { "a.txt", "\xef\xbb\xbfperson\r\ntraffic light\r\n猫\r\n" },
    { "a.txt", "person\rtraffic light\r猫\r" },
    { "a.txt", "\n  person \n\n# A comment\ntraffic light\t\n猫\n\n\n" },
    { "a.txt", "\"person\",\n'traffic light',\n\"猫\"\n" },
    { "a.txt", "0 person\n1  traffic light\n2\t猫\n" },
    { "a.txt", "0 person\r\n1 traffic light\r\n2 猫\r\n" },
    { "a.txt", "2: 猫\n0: person\n1: 'traffic light'\n" },
    { "a.txt", "id name\n0 person\n1 traffic light\n2 猫\n" },
    { "a.txt", "n00000001 person\nn00000002 traffic light\nn00000003 猫\n" },
    { "a.txt", "person,traffic light,猫\n" },
    { "a.txt", "{0: 'person',\n 1: 'traffic light',\n 2: '猫'}" },
    { "a.txt", "{0:'person',1:'traffic light',2:'猫'}" },
    { "a.txt", "['person', \"traffic light\", '猫']" },
    { "a.txt", "classes = ['person','traffic light','猫']\n" },
    { "a.py", "NAMES = ('person',\n  'traffic light', '猫')\n" },
    { "a.txt", "'person', 'traffic light', '猫'\n" },
    { "a.csv", "0,person\n1,traffic light\n2,猫\n" },
    { "a.csv", "person;0\ntraffic light;1\n猫;2\n" },
    { "a.csv", "name\nperson\ntraffic light\n猫\n" },
    { "a.csv", "sep=;\nMy classes;\n;\nID;Class Name\n0;person\n;\n1;\"traffic light\"\n2;猫\n" },
    { "a.csv", "index,mid,display_name\n0,/m/1,person\n1,/m/2,traffic light\n2,/m/3,猫\n" },
    { "a.csv", ",label\n0,person\n1,traffic light\n2,猫\n" },
    { "a.csv", "label,species\n0,person\n1,traffic light\n2,猫\n" },
    { "a.csv", "class,label\nperson,0\ntraffic light,1\n猫,2\n" },
    { "a.json", "[{\"label\": 0, \"class\": \"person\"}, {\"label\": 2, \"class\": \"猫\"}, "
                "{\"label\": 1, \"class\": \"traffic light\"}]" },
    { "a.csv", "/m/1,person\n/m/2,traffic light\n/m/3,猫\n" },
    { "a.csv", "name,r,g,b\nperson,1,2,3\ntraffic light,0,0,0\n猫,9,9,9\n" },
    { "a.csv", "person,1,2,3\ntraffic light,0,0,0\n猫,9,9,9\n" },
    { "a.csv", "0,person,9,9,9\n1,traffic light,0,0,0\n2,猫,1,2,3\n" },
    { "a.csv", "\"0\",\"person\",x\n\"1\",\"traffic light\",y\n\"2\",\"猫\",z\n" },
    { "a.csv", "0,/m/1,person\n1,/m/2,traffic light\n2,n00000003,猫\n" },
    { "a.tsv", "name\tid\n猫\t2\nperson\t0\ntraffic light\t1\n" },
    { "a.json", "[\"person\", \"traffic light\", \"\\u732b\"]" },
    { "a.json", "{\"2\": \"猫\", \"0\": \"person\", \"1\": \"traffic light\"}" },
    { "a.json", "{\"猫\": 2, \"person\": 0, \"traffic light\": 1}" },
    { "a.json",
      "{\"0\": [\"n1\", \"person\"], \"1\": [\"n2\", \"traffic light\"], \"2\": \"猫\"}" },
    { "a.json", "{\"n\": 3, \"labels\": [\"person\", \"traffic light\", \"猫\"]}" },
    { "a.json",
      "{\"categories\": [{\"id\": 2, \"name\": \"猫\"}, {\"id\": 0, \"name\": \"person\"},"
      "{\"id\": 1, \"name\": \"traffic light\", \"supercategory\": \"x\"}]}" },
    { "a.yaml",
      "path: x # y\nnames:\n  0: person\n  1: traffic light\n  2: 猫\ndownload: |\n  z\n" },
    { "a.yml", "- person\n- traffic light\n- 猫\n" },
    { "a", "nc: 3\nnames: ['person', 'traffic light', '猫']\n" },
    { "a.pbtxt", "# A map\nitem { name: \"/m/1\" id: 0 display_name: \"person\" }\n"
                 "item {\n id: 1\n name: 'traffic light'\n keypoints { id: 7 label: 'x' }\n}\n"
                 "item: { id: 2, name: \"\\347\\214\\253\" }" },
  };

  for (guint i = 0; i < G_N_ELEMENTS (forms); i++)
    assert_cases (&(Case){ forms[i][0], forms[i][1], 3, "person|traffic light|猫" }, 1,
                  TPU_BACKGROUND_NONE);
}
GST_END_TEST;

GST_START_TEST (test_names_that_look_like_structure_stay_whole)
{
  static const Case cases[] = {
    { "a", "tench, Tinca tinca\nhen\n", 2, "tench, Tinca tinca|hen" },
    { "a", "n01440764 tench, Tinca tinca\nn01514859 hen\n", 2, "tench, Tinca tinca|hen" },
    { "a", "0,tench, Tinca tinca\n1,hen\n", 2, "tench, Tinca tinca|hen" },
    { "a.csv", "0,\"a, \"\"b\"\"\"\n1,hen\n", 2, "a, \"b\"|hen" },
    { "a.csv", "label,id,colour\n7,1,red\n9,0,blue\n", 2, "9|7" },
    { "a", "'tis\n\"big\" cat\npotter's wheel\n", 3, "'tis|\"big\" cat|potter's wheel" },
    { "a", "0,公园\n1,✅\n", 2, "公园|✅" },
    { "a", "公园,0.0\n✅,1.0\n", 2, "公园|✅" },
    { "a", "公园\n✅\n", 2, "公园|✅" },
    { "a", "30 km/h\n50 km/h\n", 2, "30 km/h|50 km/h" },
    { "a", "1 euro\n2 euro\n5 euro\n", 3, "1 euro|2 euro|5 euro*" },
    { "a", "0\n1\n2\n", 3, "0|1|2" },
    { "a.json", "[0, 1, 2]", 3, "0|1|2" },
    { "a", "#\n,\n;\n\"\n", 4, "#|,|;|\"" },
    { "a", "label\nbarcode\n", 2, "label|barcode" },
    { "a.json", "[\"\\ud83d\\udc08\", \"\\\\ud83d\"]", 2, "🐈|\\ud83d" },
    { "a.yaml", "names: [no, null, 7]", 3, "no|null|7" },
  };

  assert_cases (cases, G_N_ELEMENTS (cases), TPU_BACKGROUND_NONE);
}
GST_END_TEST;

GST_START_TEST (test_gaps_keep_their_place)
{
  static const Case cases[] = {
    { "a", "0 a\n2 c\n", 3, "a||c" },
    { "a", "0 a\n1\n2 c\n", 3, "a||c" },
    { "a", "a\nn01440764:\nc\n", 3, "a||c" },
    { "a", "a\nn/a\n???\nd\n", 4, "a|||d" },
    { "a.json", "[\"a\", null, \"N/A\", \"d\"]", 4, "a|||d" },
    { "a", "a\n\nc\n", 3, "a||c # *counting blank lines as gaps*" },
    { "a", "0 a\n2 c\n", 9,
      "a||c # There are 2 labels*with ids from 0 to 2, and the model has 9 classes*" },
    { "a", "a\nb\nc\nd\n\nand these two lines are a note on the list,\nwhich names no class.\n", 4,
      "a|b|c|d" },
  };

  assert_cases (cases, G_N_ELEMENTS (cases), TPU_BACKGROUND_NONE);
}
GST_END_TEST;

GST_START_TEST (test_names_never_shift_silently)
{
  static const Case without[] = {
    { "a", "background\na\nb\n", 3, "background|a|b" },
    { "a", "__background__\na\nb\n", 2, "a|b # There are 3 labels*has 2 classes*label-offset*" },
    { "a", "1 a\n2 b\n", 2, "a|b # *the ids start at 1*" },
    { "a", "1 a\n2 b\n", 3, "|a|b # There are 2 labels*from 1 to 2*has 3 classes*" },
    { "a", "???\na\nb\n", 0, "a|b # *does not state how many*class 0 takes the second*" },
    { "a", "label\na\nb\n", 2, "There are 3 labels*but the model has 2 classes*" },
    { "a", "a\n\nb\n", 0, "*blank lines that may or may not*write n/a*" },
    { "a", "a\nb\nc\n", 2, "There are 3 labels in '*', but the model has 2 classes. Set labels=*" },
    { "a", "a\nb\n", 3, "There are 2 labels*but the model has 3 classes*" },
    { "a", "0 a\n1 b\n", 3, "There are 2 labels*but the model has 3 classes*" },
  };
  static const Case with[] = {
    { "a", "a\nb\n", 3, "|a|b # *class 1 takes the first*" },
    { "a", "1 a\n2 b\n", 3, "|a|b" },
    { "a", "a\nb\n", 0, "|a|b # *" },
    { "a", "background\na\n", 3, "There are 2 labels*but*" },
  };

  assert_cases (without, G_N_ELEMENTS (without), TPU_BACKGROUND_NONE);
  assert_cases (with, G_N_ELEMENTS (with), TPU_BACKGROUND_FIRST);
}
GST_END_TEST;

static void
assert_spare_name_goes_unused (const gchar *ninety)
{
  g_autofree gchar *plain = g_strconcat (ninety, "hair brush", NULL);
  g_autofree gchar *headed = g_strconcat ("__background__\n", plain, NULL);
  g_autofree gchar *other = g_strconcat (ninety, "comb", NULL);

  assert_cases ((Case[]){ { "a", plain, 90, "c0|*|c89 # *" },
                          { "a", headed, 90, "c0|*|c89 # *" },
                          { "a", plain, 91, "c0|*|c89|hair brush" },
                          { "a", other, 90, "There are 91 labels*but*" } },
                4, TPU_BACKGROUND_NONE);
  assert_cases ((Case[]){ { "a", plain, 91, "|c0|*|c89 # *" },
                          { "a", headed, 91, "__background__|c0|*|c89 # *" } },
                2, TPU_BACKGROUND_FIRST);
}

GST_START_TEST (test_well_known_counts)
{
  g_autoptr (GString) text = g_string_new (NULL);

  for (guint i = 0; i < 1000; i++) {
    g_string_append_printf (text, "c%u\n", i);
    if (i + 1 == 80)
      assert_cases (&(Case){ "a", text->str, 91, "There are 80*has 91*keeps the gaps*" }, 1,
                    TPU_BACKGROUND_NONE);
    if (i + 1 == 90)
      assert_cases (&(Case){ "a", text->str, 80, "There are 90*has 80*list of 80 names*" }, 1,
                    TPU_BACKGROUND_NONE);
    if (i + 1 == 90)
      assert_spare_name_goes_unused (text->str);
  }
  assert_cases (&(Case){ "a", text->str, 1001, "|c0|*|c999 # *" }, 1, TPU_BACKGROUND_NONE);
}
GST_END_TEST;

GST_START_TEST (test_faults_name_the_file_and_the_place)
{
  static const Case cases[] = {
    { "bad", " \n\n", 1, "*bad': it has no names*" },
    { "bad", "a\ncaf\xe9\n", 2, "*bad' is not UTF-8 text: line 2 has the byte 0xe9*" },
    { "bad", "0 a\n1 b\n1 c\n", 3, "*line 3: class 1 is named twice*" },
    { "bad", "NaN,a\n1,b\n2,c\n", 3, "*line 2: it has an id, unlike the first*" },
    { "bad", "0 a\n1 b\nc\n", 3, "*line 3: it has no id*" },
    { "bad", "0 a\n2000000000 b\n", 2, "*line 2: class 2000000000 is past the limit*" },
    { "bad.csv", "id,name\n0,a\nx,b\n", 2, "*line 3: it has no id*" },
    { "bad.json", "[\"a\",\n\"b\"", 2, "*bad.json': line 2*" },
    { "bad.json", "{\"a\": \"b\"}", 1, "*'a' is not a class's id*" },
    { "bad.json", "[{\"id\": 0}]", 1, "*entry 1: class 0 has no name*" },
    { "bad.csv", "id,name\n0,\n1,\n", 2, "*it has no names*" },
    { "bad", "a\n\033[1mb\n", 2, "*line 2: class 1 has a control character*" },
    { "bad.json", "[\"\\ud83d\\u0041\"]", 1, "*line 1: a backslash starts no character*" },
    { "bad.json", "[\"\\udc08\"]", 1, "*a backslash starts no character*" },
    { "bad.json", "[\"a\\u0000b\"]", 1, "*a backslash starts no character*" },
    { "bad.json", "{\"\\377\": \"a\"}", 1, "*a backslash starts no character*" },
    { "bad.json", "[]", 1, "*it has no names*" },
    { "bad.json", "7", 1, "*line 1: all must be within one { } or [ ]*" },
    { "bad.json", "[\"a\"]\n[\"b\"]", 1, "*line 2: all must be within one { } or [ ]*" },
    { "bad.yaml", "names:\n  0: a\n  0: b\n", 2, "*line 3: a key comes twice*" },
    { "bad.yaml", "names: [a\n", 1, "*bad.yaml': line 2*" },
    { "bad.yaml", "path: x\n", 1, "*no list called 'names'*" },
    { "bad.pbtxt", "item {\n id: 1\n}", 1, "*line 3: class 1 has no name*" },
    { "bad.pbtxt", "item {\n id: 1 name: 'a'", 1, "*is not closed*" },
    { "bad.pbtxt", "item { id: 1 name: \"\\377\" }", 1, "*not UTF-8*" },
  };

  assert_cases (cases, G_N_ELEMENTS (cases), TPU_BACKGROUND_NONE);
}
GST_END_TEST;

GST_START_TEST (test_limits)
{
  g_autofree gchar *deep = g_strnfill (1 << 20, '['), *wide = g_strnfill (1025, 'a');
  g_autofree gchar *commented = g_strconcat ("/* \" */", deep, NULL);
  g_autofree gchar *commas = g_strnfill (TPU_MAX_TREE_VALUES, ',');
  g_autofree gchar *large = g_strnfill (TPU_MAX_SIDE_FILE_SIZE + 1, '\n');
  g_autoptr (GString) many = g_string_new (NULL), lists = g_string_new ("[");

  commas[0] = '[';
  for (guint i = 0; i <= TPU_MAX_CLASSES; i++) {
    g_string_append (many, "a\n");
    g_string_append (lists, "[[[0]]],");
  }
  assert_cases ((Case[]){ { "a.json", deep, 1, "*more than 32 levels*" },
                          { "a.json", commented, 1, "*JSON has no comments*" },
                          { "a.json", commas, 1, "*more than 1000000 values*" },
                          { "a.json", lists->str, 1, "*more than 1000000 values*" },
                          { "a", large, 1, "*over the limit of 16*MiB*" },
                          { "a.yaml", deep, 1, "*more than 32 levels*" },
                          { "a", wide, 1, "*over 1024 bytes*" },
                          { "a", many->str, 1, "*limit of 262144 classes*" } },
                8, TPU_BACKGROUND_NONE);
}
GST_END_TEST;

static Suite *
labels_suite (void)
{
  Suite *suite = suite_create ("labels");
  TCase *general = tcase_create ("general");

  suite_add_tcase (suite, general);
  tcase_add_test (general, test_every_form_gives_the_same_names);
  tcase_add_test (general, test_names_that_look_like_structure_stay_whole);
  tcase_add_test (general, test_gaps_keep_their_place);
  tcase_add_test (general, test_names_never_shift_silently);
  tcase_add_test (general, test_well_known_counts);
  tcase_add_test (general, test_faults_name_the_file_and_the_place);
  tcase_add_test (general, test_limits);
  return suite;
}

GST_CHECK_MAIN (labels);
