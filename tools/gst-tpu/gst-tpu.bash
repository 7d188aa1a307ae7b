# shellcheck shell=bash
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Completion for gst-tpu. The commands and their options are read from its own help.

_gst_tpu_options() {
  "$1" "$2" --help 2>/dev/null | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'
}

_gst_tpu() {
  local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]} choices
  local program=${COMP_WORDS[0]/#\~\//$HOME/} command=${COMP_WORDS[1]}
  COMPREPLY=()

  # Bash splits --name=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $option == = ]]; then
    option=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    choices="--help --version $("$program" --help | sed -nE '/^Commands/,/^$/s/^  ([a-z-]+).*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$(_gst_tpu_options "$program" "$command")
  else
    case $option in
      --device) choices="auto $("$program" devices | sed -E '/^Not available/d; s/ .*//')" ;;
      --backend) choices="auto onnxruntime openvino litert" ;;
      --format) choices="bin npy json" ;;
      --fit) choices="auto stretch letterbox crop" ;;
      --filter) choices="auto bilinear area" ;;
      --order) choices="auto rgb bgr" ;;
      --regions) choices="frame tiles zones motion" ;;
      --video-direction) choices="auto identity 90r 180 90l horiz vert" ;;
      *) return ;; # to the names of files
    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _gst_tpu gst-tpu
