# shellcheck shell=bash
# A folder of stripped programs with all their libraries, glibc included, so that it asks nothing
# of another machine but a Linux kernel, /bin/sh and the card's driver.
#
# bin/NAME starts libexec/NAME through the bundled loader. That leaves LD_LIBRARY_PATH alone, which
# jobs would inherit. The loader lies in bin/ because a program looks for its helpers beside
# /proc/self/exe, and that is now the loader.

bundle_limit_mib=60

# The driver's libraries link to these parts of glibc, which must come from the same release.
glibc_parts=(libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1 libutil.so.1)

# bundle_program FOLDER PROGRAM
bundle_program() {
  local name=${2##*/}
  strip -o "$1/libexec/$name" "$2"
  ldd "$2" | awk '$2 == "=>" { print $3 }' | xargs cp --dereference --target-directory "$1/lib"
  cat >"$1/bin/$name" <<END
#!/bin/sh
bin=\${0%/*}
exec "\$bin/ld.so" --library-path "\$bin/../lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" \\
  --argv0 "\$0" "\$bin/../libexec/$name" "\$@"
END
}

# bundle_glibc FOLDER PROGRAM
bundle_glibc() {
  local libc loader
  libc=$(ldd "$2" | awk '$1 == "libc.so.6" { print $3 }')
  loader=$(ldd "$2" | awk '$1 ~ /^\/.*\/ld-/ { print $1 }')
  cp --dereference "$loader" "$1/bin/ld.so"
  cp --dereference "${glibc_parts[@]/#/${libc%/*}/}" "$1/lib"
}

# make_bundle FOLDER PROGRAM...
make_bundle() {
  local folder=$1 program size_mib
  shift
  rm -rf "$folder"
  mkdir -p "$folder"/{bin,lib,libexec}
  for program; do bundle_program "$folder" "$program"; done
  bundle_glibc "$folder" "$1"
  cat >"$folder/test-gpu" <<'END'
#!/bin/sh
# Checks gpuyard against this machine's NVIDIA cards.
case $0 in */*) cd "${0%/*}" || exit ;; esac
GPUYARD_REQUIRE_GPU=1 exec "$PWD/bin/gpu_test" "$@"
END
  chmod +x "$folder"/bin/* "$folder/test-gpu"

  size_mib=$(du --summarize --apparent-size --block-size 1M "$folder" | cut -f 1)
  ((size_mib < bundle_limit_mib)) ||
    die "the bundle is $size_mib MiB, and must stay under $bundle_limit_mib"
  echo "$folder is $size_mib MiB. Copy it to the machine with the card, and run its test-gpu."
}
