# The set-up behind ./run, which sets $root. Each step runs again only when its inputs change.
# shellcheck shell=bash disable=SC2154

# Compiled parts belong to one ROS, so each has a folder of its own.
home=$root/.run/${ROS_DISTRO:-wheels}
venv=$home/venv
prefix=$home/install
log=$home/last-step.log
base_python=${ROS_DISTRO:+/usr/bin/python3}
[[ -x $base_python && -z ${CONDA_PREFIX:-} ]] || base_python=python3
base_python=${ZSOC_PYTHON:-$base_python}

fail() {
  echo "run: $*" >&2
  exit 2
}

uses_wheels() { [[ -z ${ROS_DISTRO:-} ]]; }
pip_() { "$venv/bin/python" -m pip --disable-pip-version-check "$@"; }

# Runs a command, and shows what it printed only if it fails.
quietly() {
  "$@" >"$log" 2>&1 || {
    tail -n 40 "$log"
    fail "this failed: $*"
  }
}

# step FUNCTION INPUT...
step() {
  local stamp=$home/$1.done inputs
  inputs=$({ echo "$root" && cd "$root" && cat tools/environment.sh "${@:2}"; } | cksum)
  [[ -f $stamp && $(<"$stamp") == "$inputs" ]] && return
  rm -f "$stamp"
  "$1"
  echo "$inputs" >"$stamp"
}

set_up() {
  mkdir -p "$home" || fail "cannot create $home"
  (
    flock 9
    shopt -s nullglob
    cd "$root" || exit
    step install_packages requirements/*.lock
    step build_interfaces requirements/ros-wheels.lock CMakeLists.txt package.xml tools/interfaces/* \
      zsoc_ros/data/schemas/*/* msg/* srv/* action/* launch/*.py config/* scripts/*
  ) 9>"$home/lock"
}

activate() {
  local site_packages=("$venv"/lib/python3*/site-packages)
  local packages=lib/$(basename "$(dirname "${site_packages[0]}")")
  export PATH=$root/scripts:$venv/bin:$PATH
  export PYTHONPATH=$root:$prefix/$packages/site-packages:$prefix/local/$packages/dist-packages${PYTHONPATH:+:$PYTHONPATH}
  export LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  if uses_wheels; then
    export AMENT_PREFIX_PATH=$prefix:$venv
    # The wheels restart Python to find their libraries, unless they are told that it is done.
    LD_LIBRARY_PATH+=$(printf ':%s' "$venv/lib" "${site_packages[0]}"/ros_*.libs)
    export _ROS_WHEELS_BOOTSTRAP_COMPLETE=1
  else
    export AMENT_PREFIX_PATH=$prefix${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}
  fi
}

check_machine() {
  "$base_python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
    fail "Python 3.10 or later is needed; set ZSOC_PYTHON to one"
  "$base_python" -c 'import ensurepip' 2>/dev/null ||
    fail "Python's venv module is needed: sudo apt-get install python3-venv"
  [[ -f $("$base_python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    fail "Python's headers are needed: sudo apt-get install python3-dev"
  command -v "${CXX:-c++}" >/dev/null ||
    fail "a C++ compiler is needed: sudo apt-get install g++"
  if uses_wheels && [[ $(uname -sm) != "Linux x86_64" ]]; then
    fail "ROS 2 wheels exist for Linux on x86_64 only; source /opt/ros/DISTRO/setup.bash first"
  fi
  # A container may set ROS_DISTRO and source nothing, and conda's Python cannot load ROS's.
  uses_wheels || "$base_python" -c 'import rclpy.node' 2>/dev/null ||
    fail "ROS_DISTRO is $ROS_DISTRO, but $base_python cannot import rclpy; source ROS's" \
      "setup.bash, or set ZSOC_PYTHON to the Python that ROS was built for"
}

install_packages() {
  check_machine
  echo "run: installing Python packages into $venv (several GB, once)"
  if uses_wheels; then
    quietly "$base_python" -m venv "$venv"
    install_locked -r requirements/python.lock -r requirements/ros-wheels.lock
    # These name include folders of the machine that built them.
    sed -i 's|"/opt/python/[^"]*"|""|' "$venv"/share/*/cmake/export_*__rosidl_generator_pyExport.cmake
  else
    quietly "$base_python" -m venv --system-site-packages "$venv"
    if [[ $(uname -m) == aarch64 ]] && "$base_python" -c 'import torch' 2>/dev/null; then
      install_around_vendor_builds
    else
      install_locked -r requirements/python.lock
    fi
  fi
  # The usual build of OpenCV needs libGL, which a machine without a screen lacks.
  if ! "$venv/bin/python" -c 'import cv2' 2>/dev/null; then
    local version
    version=$(pip_ show opencv-python | sed -n 's/^Version: //p')
    quietly pip_ install --no-deps --force-reinstall "opencv-python-headless==$version"
  fi
}

# uv is several times as fast as pip, but does not read where pip was told to find packages.
install_locked() (
  quietly pip_ install --no-deps "$(grep '^uv==' requirements/python.lock)"
  local config
  config=$(pip_ config list)
  take_from_pip index-url UV_DEFAULT_INDEX
  take_from_pip extra-index-url UV_INDEX
  take_from_pip find-links UV_FIND_LINKS ,
  take_from_pip trusted-host UV_INSECURE_HOST
  take_from_pip cert SSL_CERT_FILE
  take_from_pip proxy ALL_PROXY
  # Like pip, it takes a version from whichever index has it. Its cache would hold a second copy.
  quietly "$venv/bin/uv" pip install --python "$venv/bin/python" --no-deps --system-certs \
    --index-strategy unsafe-first-match --cache-dir "$home/downloads" "$@"
  rm -rf "$home/downloads"
)

# take_from_pip SETTING VARIABLE [SEPARATOR]. A variable that is already set stays.
take_from_pip() {
  local scope words
  for scope in :env: install global; do
    read -ra words <<<"$(sed -n "s/\\\\n/ /g; s/^$scope\.$1='\(.*\)'$/\1/p" <<<"$config")"
    if [[ ${#words[@]} -gt 0 && -z ${!2:-} ]]; then
      export "$2=$(IFS=${3:- } && echo "${words[*]}")"
    fi
  done
}

# A Jetson's own builds use its GPU, and the ones that the lock file names do not.
install_around_vendor_builds() {
  # From PyPI it would not fit that torch.
  "$base_python" -c 'import torchvision' 2>/dev/null ||
    fail "torch is installed, but torchvision is not; install the build that goes with it"
  pip_ list --format=freeze | grep -iE '^(torch|torchvision|numpy)==' |
    # Ubuntu 22.04's NumPy is too old to keep, and what was built against it needs NumPy 1.
    sed -E 's/^numpy==1\.(1[0-9]|2[0-5])\..*/numpy<2/' >"$home/kept.txt"
  echo "run: keeping this machine's OpenCV and $(xargs <"$home/kept.txt")"
  quietly pip_ install -c "$home/kept.txt" -r requirements/product.in -r requirements/ray.in \
    -r requirements/tools.in
  if "$base_python" -c 'import cv2' 2>/dev/null; then
    quietly pip_ uninstall --yes opencv-python
  fi
}

build_interfaces() {
  echo "run: building the ROS interfaces"
  activate
  # CMake configures on one core, so what the package does not rest on is built beside it.
  local schemas others
  (
    log=$home/last-step-beside.log
    for schemas in zsoc_ros/data/schemas/*; do
      [[ $schemas == */vision_msgs ]] || build_schemas "$schemas"
    done
  ) &
  others=$!
  build_schemas zsoc_ros/data/schemas/vision_msgs
  # CMake refuses NumPy's headers inside the source folder, where .run lies, so it sees links.
  mkdir -p "$home/src/zsoc_ros"
  ln -sfn "$root"/* "$home/src/zsoc_ros"
  build_package zsoc_ros "$home/src/zsoc_ros"
  wait "$others"
}

# build_schemas FOLDER: makes a package of it, unless ROS has that package.
build_schemas() {
  local package=${1##*/} file manifest
  local source=$home/src/$package
  [[ ! -d $source ]] && python -c "import $package.msg" 2>/dev/null && return
  # Nav2's action differs from one ROS to the next, and this one is Jazzy's.
  [[ $package == nav2_msgs ]] && ! uses_wheels && return
  for file in "$1"/*; do
    mkdir -p "$source/${file##*.}"
    cp -p "$file" "$source/${file##*.}"
  done
  cp -p tools/interfaces/CMakeLists.txt "$source"
  manifest=$(sed "s/@PACKAGE@/$package/g" tools/interfaces/package.xml.in)
  # Only if it differs, or CMake would build everything again.
  cmp -s - "$source/package.xml" <<<"$manifest" || echo "$manifest" >"$source/package.xml"
  build_package "$package" "$source" -DPACKAGE="$package"
}

# build_package NAME SOURCE [CMAKE_OPTION...]
build_package() {
  quietly cmake -G Ninja -S "$2" -B "$home/build/$1" "${@:3}" -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_PREFIX_PATH="${AMENT_PREFIX_PATH//:/;}" \
    -DPython3_EXECUTABLE="$venv/bin/python" -DPYTHON_EXECUTABLE="$venv/bin/python"
  quietly cmake --build "$home/build/$1" --target install
}
