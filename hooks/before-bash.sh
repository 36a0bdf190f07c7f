# shellcheck shell=bash
# Every bash below an agent CLI runs this first, where the CLI has no hook that could change a command. sw puts the
# array SW_KEY_NAMES before it.

# Goose takes its commands' PATH from a login shell, which may have lost sw.
case :$PATH: in
  *:"$SW_BIN":*) ;;
  *) PATH=$SW_BIN:$PATH ;;
esac

# A script that starts the CLI must keep the keys, and so may one that a command gives them to. Gemini marks its
# commands. Those of a headless CLI have /dev/null or a terminal for stdin, where what starts it has sw's pipe or file.
if [[ -z ${SW_HID_KEYS-} && (-n ${GEMINI_CLI-} || (-z ${SW_PANE-} && -c /dev/stdin)) ]]; then
  unset "${SW_KEY_NAMES[@]}"
  export SW_HID_KEYS=1
  # Gemini turns the repository's git hooks off.
  for sw_key in "${!GIT_CONFIG_KEY_@}"; do
    sw_value=${sw_key/KEY/VALUE}
    if [[ ${!sw_key} == core.hooksPath && -z ${!sw_value-} ]]; then export "$sw_key=sw.unused"; fi
  done
  unset sw_key sw_value
fi
