package rpc_test

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
)

// withModels gives the rig three models in place of its own. They are never sent a request.
func (r *rig) withModels() *rig {
	r.agentFile("models.json", `{"providers":{"lab":{"baseUrl":"http://127.0.0.1:1/v1","api":"openai-completions","apiKey":"k",
		"models":[{"id":"plain"},{"id":"wise","reasoning":true},{"id":"org/wiser","reasoning":true}]}}}`)
	r.opts.Model = nil
	return r
}

func TestModelsAndThinking(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"a model that does not think": func(r *rig) {
			r.withModels().start().ok("set_thinking_level", `"level":"high"`)
			r.want(r.ok("get_state").at("thinkingLevel"), `"off"`)
			r.want(r.ok("cycle_thinking_level"), "null")
			r.want(r.ok("get_available_thinking_levels"), `{"levels":["off"]}`)
			r.want(len(r.all("thinking_level_changed")), "0")
		},
		"a level is the model's nearest": func(r *rig) {
			r.want(r.withModels().start().ok("set_model", `"provider":"lab","modelId":"wise"`).at("reasoning"), "true")
			r.ok("set_thinking_level", `"level":"max"`)
			r.want(r.ok("get_state").at("thinkingLevel"), `"high"`)
			r.want(r.ok("cycle_thinking_level"), `{"level":"off"}`)
			r.want(r.ok("cycle_thinking_level"), `{"level":"minimal"}`)
			r.ok("set_model", `"provider":"lab","modelId":"plain"`)
			r.want(each(r.all("thinking_level_changed"), "level"), `["medium","high","off","minimal","off"]`)
		},
		"a model that is not offered": func(r *rig) {
			r.withModels().start()
			for _, name := range [][2]string{{"lab", "wis"}, {"nobody", "wise"}} {
				got := r.refused("invalid", "set_model", field("provider", name[0]), field("modelId", name[1]))
				r.want(strings.HasPrefix(got, "Model not found: "+name[0]+"/"+name[1]), "true")
			}
			r.want(r.ok("get_state").at("model.id"), `"plain"`)
			r.want(strings.Contains(r.ok("get_available_models").at("models.*.id").String(), `"plain","wise","org/wiser"`), "true")
		},
		"cycling in a scope": func(r *rig) {
			r.withModels().target.Models = []string{"WISER:low", "lab/p*"}
			state := r.start().ok("get_state")
			r.want(state.at("model.id").text()+fields(state, "thinkingLevel"), `org/wiser thinkingLevel="low"`)
			r.want(r.ok("cycle_model").at("model.id"), `"plain"`)
			r.want(fields(r.ok("cycle_model"), "thinkingLevel isScoped"), ` thinkingLevel="low" isScoped=true`)
		},
		"cycling with one model": func(r *rig) {
			r.withModels().target.Models = []string{"wise"}
			r.want(r.start().ok("cycle_model"), "null")
		},
	})
}

func TestSettings(t *testing.T) {
	scenarios(t, map[string]func(*rig){
		"retries and compaction are saved": func(r *rig) {
			r.start().ok("set_auto_retry", `"enabled":false`)
			r.ok("set_auto_compaction", `"enabled":false`)
			r.want(strings.Join(strings.Fields(testkit.ReadFile(r.t, filepath.Join(r.opts.AgentDir, "settings.json"))), ""),
				`{"retry":{"enabled":false},"compaction":{"enabled":false}}`)
			r.ok("prompt", message("task"))
			r.request().fail(llm.Transient)
			r.want(r.event("agent_settled").at("reason"), `"error"`)
		},
		"settings that do not parse are left alone": func(r *rig) {
			r.start().agentFile("settings.json", "{broken")
			r.want(strings.Contains(r.refused("", "set_auto_compaction", `"enabled":false`), "not saved"), "true")
			r.want(testkit.ReadFile(r.t, filepath.Join(r.opts.AgentDir, "settings.json")), "{broken")
		},
		"commands are listed": func(r *rig) {
			r.agentFile("prompts/review.md", "Review it.")
			r.agentFile("skills/ship/SKILL.md", "---\ndescription: Ship it.\n---\nSteps.")
			r.opts.Extensions[0].Commands = []midturn.Command{{Name: "now", Run: func(context.Context, *midturn.Session, string) error { return nil }}}
			commands := r.start().ok("get_commands")
			r.want(commands.at("commands.*.name").String()+commands.at("commands.*.source").String(), `["now","review","skill:ship"]["extension","prompt","skill"]`)
			r.want(commands.at("commands.1.sourceInfo.path").text(), filepath.Join(r.opts.AgentDir, "prompts", "review.md"))
			r.refused("not_queueable", "steer", message("/now"))
		},
	})
}

// These run real processes, and so not in a bubble.
func TestBash(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the commands are those of a Unix shell")
	}
	const forever = `"command":"echo ready; exec sleep 600"`
	for name, play := range map[string]func(*rig){
		"the model is told of it with the next prompt": func(r *rig) {
			r.want(r.ok("bash", `"command":"echo shown; exit 3"`), `{"output":"shown\n","exitCode":3,"cancelled":false,"truncated":false}`)
			r.want(r.event("bash_execution_update"), `{"type":"bash_execution_update","id":1,"delta":"shown\n"}`+"\n")
			r.ok("bash", `"command":"echo hidden","excludeFromContext":true`)
			got := r.prompt("task").userTexts()
			r.want(strings.Contains(got, "shown\n[exit code 3]|task") && !strings.Contains(got, "hidden"), "true")
			r.want(r.ok("get_messages").at("messages.*.role"), `["bashExecution","bashExecution","user","assistant"]`)
		},
		"it blocks no later command": func(r *rig) {
			r.write(r.line("bash", forever) + r.line("bash", forever))
			r.prompt("task")
			r.ok("abort_bash")
			r.want(fields(r.response(1).at("data"), "cancelled exitCode")+fields(r.response(2).at("data"), "cancelled"), " cancelled=true cancelled=true")
		},
		"an abort right behind it finds it": func(r *rig) {
			r.write(r.line("bash", forever) + r.line("abort_bash"))
			r.want(r.response(1).at("data.cancelled"), "true")
		},
		"it never parts a call from its result": func(r *rig) {
			r.ok("prompt", message("task"))
			r.request().end(gated("a"))
			r.awaitCall("a")
			r.ok("bash", `"command":"echo mine"`)
			r.release("a")
			r.want(strings.Contains(r.finish().userTexts(), "mine"), "true")
		},
		"it ends with its session, which records it": func(r *rig) {
			id := r.post("bash", forever)
			r.event("bash_execution_update")
			r.ok("new_session")
			r.want(r.response(id).at("data.cancelled"), "true")
			r.want(strings.Contains(testkit.ReadFile(r.t, r.target.Ref), `"output":"ready\n"`), "true")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			play(newRig(t).saved().start())
		})
	}
}
