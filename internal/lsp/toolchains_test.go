//go:build interop && toolchains

package lsp_test

import "testing"

// These servers come with a compiler each, which is a large download.
func TestAnswersOfCompilersAreNeverStale(t *testing.T) {
	// Since # stands for the round, C gets its other spelling, %:.
	const (
		c, header   = "%:include \"dep.h\"\nint main(void) { return N; }\n", "enum { N = 1 };\n"
		rust, crate = "mod dep;\npub fn m() -> i32 { dep::N }\n", "pub const N: i32 = 1;\n"
	)
	breakAndMend(t, []project{
		{"clangd", "main.c", 12, files{"compile_flags.txt": "-std=c11\n", "main.c": c, "dep.h": header}, []breakage{
			{"edit", files{"main.c": c + "int x = gone#;\n"}, files{"main.c": c}, "gone#"},
			{"dependency", files{"dep.h": "enum { N = gone# };\n"}, files{"dep.h": header}, "gone#"},
			{"deleted file", files{"dep.h": ""}, files{"dep.h": header}, "dep.h"},
			{"new file", files{"main.c": "%:include \"new#.h\"\n" + c}, files{"new#.h": "\n"}, "new#"},
		}},
		{"rust-analyzer", "src/lib.rs", 15, files{
			"Cargo.toml": "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": rust, "src/dep.rs": crate,
		}, []breakage{
			{"edit", files{"src/lib.rs": rust + "pub fn f() { gone#() }\n"}, files{"src/lib.rs": rust}, "gone#"},
			{"borrow", files{"src/lib.rs": rust + "pub fn f(s#: String) { drop(s#); drop(s#) }\n"}, files{"src/lib.rs": rust}, "moved value: `s#`"},
			{"dependency", files{"src/dep.rs": "pub struct K#;\npub const N: K# = K#;\n"}, files{"src/dep.rs": crate}, "K#"},
			{"deleted file", files{"src/dep.rs": ""}, files{"src/dep.rs": crate}, "dep"},
			{"new file", files{"src/lib.rs": rust + "pub mod new#;\n"}, files{"src/new#.rs": "\n"}, "new#"},
		}},
	})
}
