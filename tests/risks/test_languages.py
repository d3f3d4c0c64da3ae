"""Each language has one sync, with uses that it breaks among uses that only look alike."""

import pytest

from tests.support.risks import marked_sync

PYTHON = (
    {
        "kettle/__init__.py": "",
        "kettle/heat.py": """\
-MAX_WATTS = 3000
-def bit_width(x):
-    return x.size * 8
-def moved_away(): pass
-def re_exported(): pass
+from kettle.lid import re_exported
-def only_in_comment(): pass
-def shadowed_here(): pass
-def deep_copy(): pass
-def fork_has_it(): pass
+# bit_width is gone; see "MAX_WATTS".
class Element:
    def __init__(self):
-        self.coil_count = 2
        self.volts = 230
-    def warm_up(self): pass
-    def close(self): pass
-    def now_inherited(self): pass
""",
        "kettle/lid.py": """\
+def moved_away(): pass
+def re_exported(): pass
class Base:
+    def now_inherited(self): pass
    pass
""",
        "kettle/lazy.py": """\
-def late_name(): pass
+def __getattr__(name):
+    return {"late_name": print}[name]
""",
        "kettle/spout.py": "-POUR = 1\n",
        "kettle/filter.py": "-MESH = 1\n",
        "kettle/filter/__init__.py": "+MESH = 1\n",
        "tools/json.py": "-INDENT = 1\n",
    },
    {
        "vendor/x.py": """\
import json
import numpy as np
import kettle.spout
from kettle import heat, filter
from kettle.heat import (
    bit_width as width,
    moved_away,
    re_exported,
)
from kettle.lazy import late_name
from elsewhere import deep_copy
# only_in_comment() was slow
def fork_has_it(): pass
def boil(element, shadowed_here):
    "only_in_comment"
    element.warm_up(f"{element.coil_count}", heat.MAX_WATTS, np.deep_copy, element.now_inherited)
    return shadowed_here, fork_has_it()
""",
        "vendor/y.py": "open('x').close()\n",
    },
    {
        *(("kettle/spout.py", 3), ("bit_width", 6), ("moved_away", 7)),
        *(("warm_up", 16), ("coil_count", 16), ("MAX_WATTS", 16)),
    },
)

C = (
    {
        "include/heat.h": """\
-#define MAX_WATTS 3000
-#define CLAMP_WATTS(w) ((w) % 3000)
-typedef struct coil coil_t;
-enum mode { MODE_ECO };
struct element {
-  int coil_count;
  int volts;
};
-const char *heat_name(int level);
-int heat_kept(int level);
+int heat_kept(long level);
-extern int only_in_comment, shadowed_here;
+/* heat_name is gone */
""",
        "include/spout.h": "-int pour(void);\n",
        "compat/string.h": "-int compat;\n",
    },
    {
        "vendor/x.c": """\
#include <string.h>
#include "spout.h"
#define LIMIT(w) CLAMP_WATTS(w)
/* only_in_comment */
int boil(struct element *e, coil_t *coil, int shadowed_here) {
  puts("only_in_comment"); puts(heat_name(MODE_ECO));
  return e->coil_count + MAX_WATTS + shadowed_here + heat_kept(1);
}
"""
    },
    {
        *(("include/spout.h", 2), ("CLAMP_WATTS", 3), ("coil_t", 5), ("heat_name", 6)),
        *(("MODE_ECO", 6), ("coil_count", 7), ("MAX_WATTS", 7)),
    },
)

CPP = (
    {
        "kettle/heat.h": """\
namespace kettle {
-template <typename T> T BitWidth(T value);
-template <typename T> T make_unique();
-using WattList = std::vector<int>;
-class KETTLE_EXPORT OldCoil : public Part { int x; };
-inline constexpr int kMaxWatts = 3000;
class Element {
 public:
-  absl::Status WarmUp(int watts) const;
-  void CoolDown() override;
 protected:
-  int coil_count_ ABSL_GUARDED_BY(mu_);
-  int spare_count_ = 0;
};
}
""",
        "kettle/part.h": "class Part { virtual void CoolDown(); };\n",
    },
    {
        "vendor/x.cc": """\
int Boiler::Boil(kettle::Element& element, kettle::WattList watts) {
  element.WarmUp(kettle::BitWidth<int>(kettle::kMaxWatts));
  element.CoolDown();
  auto p = std::make_unique<int>(R"(OldCoil)");
  return coil_count_ + spare_count_;
}
OldCoil* Spare();
"""
    },
    {
        *(("WattList", 1), ("WarmUp", 2), ("BitWidth", 2), ("kMaxWatts", 2)),
        *(("coil_count_", 5), ("spare_count_", 5), ("OldCoil", 7)),
    },
)

CUDA = (
    {
        "kernels/heat.cuh": """\
-template <int N> __global__ void heat_kernel(float* __restrict__ out) { out[0] = N; }
-__device__ __forceinline__ float warp_sum(float x) { return x; }
-__constant__ float kScale[4];
__global__ void kept_kernel() {}
"""
    },
    {
        "vendor/x.cu": """\
__global__ void boil(float* out) { out[0] = warp_sum(kScale[0]); }
void launch(float* out) {
  heat_kernel<4><<<grid, block, 0, stream>>>(out);
  kept_kernel<<<1, 1>>>();
}
"""
    },
    {("warp_sum", 1), ("kScale", 1), ("heat_kernel", 3)},
)

GO = (
    {
        "go.mod": "module example.test/kettle\n",
        "heat/heat.go": """\
package heat
-const MaxWatts = 3000
-func New() {}
-func MovedInPackage() {}
-func helper() {}
type Element struct {
-	CoilCount int
-	SpareCount int
	Volts int
}
-func (e *Element) WarmUp() {}
""",
        "heat/more.go": "package heat\n+func MovedInPackage() {}\n",
        "lid/lid.go": "package lid\nfunc New() {}\nfunc helper() {}\n",
        "errors/errors.go": "-package errors\n-func Wrap() {}\n",
    },
    {
        "vendor/x.go": """\
package vendor
import (
	"github.com/pkg/errors"
	h "example.test/kettle/heat"
	"example.test/kettle/lid"
)
func Boil(e *h.Element) {
	h.New()
	lid.New(); h.MovedInPackage(); errors.Wrap("MaxWatts")
	e.WarmUp(e.CoilCount, h.Element{SpareCount: h.MaxWatts})
}
""",
        "vendor/y.go": """\
package vendor
import "example.test/kettle/heat"
func c(heat T) { heat.New() }
""",
        "heat/vendor.go": """\
package heat
func a() { helper := 1; _ = helper }
func b() { helper() }
""",
    },
    {
        *(("New", 8), ("WarmUp", 10), ("CoilCount", 10), ("SpareCount", 10), ("MaxWatts", 10)),
        ("helper", 3),
    },
)

JAVASCRIPT = (
    {
        "src/heat.js": """\
-export const MAX_WATTS = 3000;
-export function warmUp() {}
-export function useTimer() {}
export class Element {
-  coolDown() {}
}
""",
        "src/legacy.cjs": "-exports.oldHelper = () => 1;\nexports.kept = 2;\n",
        "src/lid.js": "-export default 1;\n",
        "src/lid.tsx": "+export default 1;\n",
        "src/icons/spout.svg": "-<svg/>\n",
    },
    {
        "src/vendor/x.jsx": """\
import { warmUp } from '../heat';
import * as heat from '../heat.js';
import { useTimer } from 'react-timers';
import Lid from '../lid';
import Spout from '@/icons/spout.svg?react';
const { oldHelper, kept } = require('../legacy.cjs');
export const Boil = ({ element }) => <p title="coolDown">coolDown {useTimer()}</p>;
export const stop = (element) => element?.coolDown(`${heat.MAX_WATTS}`);
"""
    },
    {
        ("warmUp", 1),
        ("src/icons/spout.svg", 5),
        ("oldHelper", 6),
        ("coolDown", 8),
        ("MAX_WATTS", 8),
    },
)

TYPESCRIPT = (
    {
        "src/heat.ts": """\
-export type WattList = number[];
-export function behindStar() {}
export interface Element {
-  coilCount: number;
  volts: number;
}
export enum Mode {
-  KeepWarm,
  Boil,
}
""",
        "src/index.ts": "export * from './heat';\n",
        "src/parts.ts": "-export function nowInLid() {}\n+export { nowInLid } from './lid';\n",
    },
    {
        "src/vendor/x.ts": """\
import type { WattList, Element } from '../heat';
import { behindStar, Mode } from '..';
import { nowInLid } from '../parts';
export const count = (e: Element) => <number>e.coilCount + Mode.KeepWarm;
"""
    },
    {("WattList", 1), ("behindStar", 2), ("coilCount", 4), ("KeepWarm", 4)},
)

RUBY = (
    {
        "lib/kettle/element.rb": """\
module Kettle
-  MAX_WATTS = 3000
-  class OldCoil; end
  class Element
-    attr_reader :coil_count
-    def warm_enough?; true; end
-    def self.build_default; new; end
-    def cool_down; end
-    def shadowed_here; end
-    def now_a_reader; 1; end
+    attr_reader :now_a_reader
  end
end
""",
        "lib/kettle/spout.rb": "-POUR = 1\n",
    },
    {
        "lib/vendor/x.rb": """\
require_relative '../kettle/spout'
class Boiler < Kettle::Element
  # cool_down is slow
  def boil(shadowed_here)
    cool_down if warm_enough? && shadowed_here && now_a_reader
    "#{coil_count} #{Kettle::MAX_WATTS}"
    Kettle::Element.build_default(OldCoil)
  end
end
"""
    },
    {
        *(("lib/kettle/spout.rb", 1), ("cool_down", 5), ("warm_enough", 5), ("coil_count", 6)),
        *(("MAX_WATTS", 6), ("build_default", 7), ("OldCoil", 7)),
    },
)

RUST = (
    {
        "src/lib.rs": "pub mod heat;\n-pub mod spout;\n",
        "src/heat.rs": """\
-pub const MAX_WATTS: u32 = 3000;
-pub fn parse() {}
-pub fn from_str() {}
-pub struct OldCoil;
-macro_rules! watts { () => { 1 } }
pub struct Element {
-    pub coil_count: u32,
}
pub enum Mode {
-    KeepWarm,
}
-impl Hash for Element { fn hash_slice() {} }
impl Element {
-    pub fn warm_up(&self) {}
}
""",
        "src/lid.rs": "pub fn parse() {}\n",
        "src/spout.rs": "-pub fn pour() {}\n",
    },
    {
        "src/vendor/x.rs": """\
use crate::{heat::{self, Element, Mode, OldCoil as Coil}, lid};
use crate::spout;
fn boil(e: &Element) -> Mode {
    lid::parse(); serde_json::from_str("MAX_WATTS");
    heat::parse();
    e.warm_up(super::super::heat::MAX_WATTS + watts!());
    println!("{}", e.coil_count, e.hash_slice());
    Mode::KeepWarm
}
"""
    },
    {
        *(("OldCoil", 1), ("src/spout.rs", 2), ("parse", 5), ("warm_up", 6), ("MAX_WATTS", 6)),
        *(("watts", 6), ("coil_count", 7), ("KeepWarm", 8)),
    },
)

JAVA = (
    {
        "src/main/java/org/kettle/Element.java": """\
package org.kettle;
public class Element {
-  public static final int MAX_WATTS = 3000;
-  protected int coilCount;
-  public void warmUp() {}
-  public static int bitWidth(int x) { return x; }
-  public void coolDown(int seconds) {}
  public void coolDown() {}
-  int shadowedHere;
-  @Override public String toString() { return null; }
}
""",
        "src/main/java/org/kettle/Spout.java": "-package org.kettle;\n-public class Spout {}\n",
        "src/main/java/org/kettle/parts/Spout.java": "+class Spout {}\n",
        "src/main/java/org/kettle/Optional.java": "-package org.kettle;\n-class Optional {}\n",
    },
    {
        "src/main/java/com/vendor/Boiler.java": """\
package com.vendor;
import java.util.Optional;
import org.kettle.Element;
import org.kettle.Spout;
import static org.kettle.Element.bitWidth;
/** Was {@code warmUp}. */
class Boiler extends Element {
  int boil(Element other, Optional<Spout> spout, int shadowedHere) {
    other.warmUp(); other.coolDown(); other.toString();
    return coilCount + Element.MAX_WATTS + shadowedHere;
  }
}
"""
    },
    {
        *(("Spout", 4), ("bitWidth", 5)),
        *(("warmUp", 9), ("coilCount", 10), ("MAX_WATTS", 10)),
    },
)

BUILD_FILES = (
    {
        "kettle/spout.cc": "-int pour;\n",
        "kettle/lid.cc": "-int lid;\n",
        "tools/descale.sh": "-true\n",
        "data/modes.json": "-{}\n",
    },
    {
        "kettle/BUILD": '# lid.cc is next\ncc_library(srcs = ["spout.cc"])\n',
        "Dockerfile": "FROM scratch\nRUN ./tools/descale.sh\n",
        "vendor/x.py": '"See tools/descale.sh"\n\nopen("data/modes.json")\n',
        "NOTES.md": "kettle/lid.cc\n",
    },
    {("kettle/spout.cc", 2), ("tools/descale.sh", 2), ("data/modes.json", 3)},
)

CASES = {name.lower(): case for name, case in globals().items() if name.isupper()}


@pytest.mark.parametrize("language", CASES)
def test_only_the_uses_that_break_are_found(language, tmp_path):
    base, fork, expected = CASES[language]
    sync = marked_sync(tmp_path, base, fork)

    found = sync.at_risk()

    assert {(risk.name, risk.line) for risk in found} == expected
    assert {risk.upstream_commit for risk in found} == {sync.upstream}
    assert {risk.path for risk in found} <= fork.keys()
