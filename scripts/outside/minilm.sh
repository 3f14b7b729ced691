# shellcheck shell=bash
# The model for search by meaning, as `provost index build` would download it.

fetch() {
  local model=sentence-transformers/all-MiniLM-L6-v2
  local revision=1110a243fdf4706b3f48f1d95db1a4f5529b4d41
  local from=${HF_ENDPOINT:-https://huggingface.co}/$model/resolve/$revision
  curl --fail --silent --show-error --location --remote-name-all \
    "$from/model.safetensors" "$from/vocab.txt"
  sha256sum --check --quiet <<'SUMS'
53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db  model.safetensors
07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3  vocab.txt
SUMS
}
