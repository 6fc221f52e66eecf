package highlight

// syntax is as much of a language as highlighting needs.
type syntax struct {
	comment                string
	quotes, keywords       string
	blockComments, anyCase bool
}

const (
	controlWords = "break case continue default do else false for if return switch true while "
	classWords   = "abstract catch class const enum extends final finally import interface new null private protected public static " +
		"super this throw try void "
)

func syntaxOf(language string) (s syntax, known bool) {
	curly := syntax{comment: "//", blockComments: true, quotes: "\"'`"}
	script := syntax{comment: "#", quotes: `"'`}
	switch language {
	case "go", "golang":
		return curly.with("break case chan const continue default defer else fallthrough false for func go goto if import interface " +
			"iota map nil package range return select struct switch true type var"), true
	case "js", "jsx", "mjs", "javascript", "ts", "tsx", "typescript":
		return curly.with(controlWords + classWords + "as async await delete export from function implements in instanceof let of " +
			"readonly type typeof undefined var yield"), true
	case "c", "h", "cpp", "c++", "cc", "objc", "java", "cs", "csharp", "dart", "php":
		return curly.with(controlWords + classWords + "auto bool boolean char define double extern float function goto implements include int " +
			"long namespace nullptr override package sizeof struct template throws typedef union unsigned using var virtual"), true
	case "kotlin", "kt", "swift", "scala", "zig":
		return curly.with(controlWords + classWords + "as def defer extension fn fun func guard in is let match nil object override package " +
			"protocol pub self struct val var when"), true
	case "rust", "rs":
		curly.quotes = `"` // an apostrophe is mostly a lifetime
		return curly.with("as async await break const continue crate dyn else enum false fn for if impl in let loop match mod move mut " +
			"pub ref return self Self static struct super trait true type unsafe use where while"), true
	case "json", "jsonc", "jsonl", "json5":
		return curly.with("true false null"), true
	case "css", "scss":
		return syntax{blockComments: true, quotes: `"'`}, true
	case "html", "xml", "svg":
		return syntax{quotes: `"`}, true
	case "python", "py":
		return script.with("and as assert async await break class continue def del elif else except False finally for from global if " +
			"import in is lambda None nonlocal not or pass raise return True try while with yield"), true
	case "ruby", "rb", "elixir":
		return script.with("begin case class def defmodule defp do else elsif end ensure false fn if module nil require rescue return self " +
			"true unless when while yield"), true
	case "sh", "bash", "zsh", "shell", "console", "make", "makefile":
		return script.with("case do done elif else esac export fi for function if in local return set then until while"), true
	case "yaml", "yml", "toml", "ini", "hcl", "terraform":
		return script.with("true false null"), true
	case "dockerfile", "docker":
		return script.with("ADD ARG AS CMD COPY ENTRYPOINT ENV EXPOSE FROM LABEL RUN USER VOLUME WORKDIR"), true
	case "lua":
		script.comment = "--"
		return script.with("and break do else elseif end false for function if in local nil not or repeat return then true until while"), true
	case "sql":
		return syntax{comment: "--", blockComments: true, quotes: "'", anyCase: true}.with("alter and as by case create delete desc distinct " +
			"drop else end from group having in index inner insert into is join key left limit not null on or order primary references " +
			"select set table then union update values when where with"), true
	}
	return syntax{}, false
}

func (s syntax) with(keywords string) syntax {
	s.keywords = keywords
	return s
}
