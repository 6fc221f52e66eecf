package llamatest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

const chatTemplate = "{% if tools %}<|im_start|>system\n{% for t in tools %}{{ t | tojson }}\n{% endfor %}<|im_end|>\n{% endif %}" +
	"{% for m in messages %}<|im_start|>{{ m.role + '\\n' }}{{ m.content or '' }}" +
	"{% for c in m.tool_calls or [] %}<tool_call>\n" +
	`{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}` + "\n</tool_call>" +
	"{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"

const (
	width    = 32 // of the embedding
	endToken = 2

	normalToken, unknownToken, controlToken, byteToken = 1, 2, 3, 6
)

// toyModel returns the model as a GGUF file.
//
// All its layers are zero, so the next token depends on the last alone. Each token
// of a reply is a state (an axis of the embedding) that votes for its successor.
// Every other token is state 0, which votes for the start of both replies.
func toyModel() []byte {
	tokens := []string{"<unk>", "<|im_start|>", "<|im_end|>"}
	kinds := []int32{unknownToken, controlToken, controlToken}
	for b := range 256 {
		tokens, kinds = append(tokens, fmt.Sprintf("<0x%02X>", b)), append(kinds, byteToken)
	}
	embedding, output := make([]float32, len(tokens)*width), make([]float32, len(tokens)*width)
	for token := range tokens {
		embedding[token*width] = 1
	}
	states := 0
	for _, reply := range [][]string{
		{"Hello", " from", " llama"},
		{"<tool_call>\n", `{"name": "bash", "arguments": `, `{"command": "sleep`, ` 0.2; echo hi"}`, "}\n</tool_call>"},
	} {
		state := 0
		for _, piece := range reply {
			tokens, kinds = append(tokens, strings.ReplaceAll(piece, " ", "▁")), append(kinds, normalToken)
			output = append(output, axis(state, 10)...)
			states++
			state = states
			embedding = append(embedding, axis(state, 1)...)
		}
		output[endToken*width+state] = 10
	}

	var f file
	f.describe(tokens, kinds)
	f.tensor("token_embd", embedding, width, len(tokens))
	f.tensor("output", output, width, len(tokens))
	for _, name := range []string{"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"} {
		f.tensor(name, slices.Repeat([]float32{1}, width), width)
	}
	for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"} {
		f.tensor("blk.0."+name, make([]float32, width*width), width, width)
	}
	return f.bytes()
}

func axis(index int, length float32) []float32 {
	v := make([]float32, width)
	v[index] = length
	return v
}

// GGUF's numbers for the types of values.
const uint32Type, int32Type, float32Type, stringType, arrayType = uint32(4), uint32(5), uint32(6), uint32(8), uint32(9)

// file is a GGUF file in the making. Its keys must all come before its tensors.
type file struct {
	head, data    []byte
	keys, tensors uint64
}

func (f *file) describe(tokens []string, kinds []int32) {
	count := uint64(len(tokens))
	f.key("general.architecture", stringType, "llama")
	f.key("llama.context_length", uint32Type, uint32(ContextWindow))
	f.key("llama.embedding_length", uint32Type, uint32(width))
	f.key("llama.block_count", uint32Type, uint32(1))
	f.key("llama.feed_forward_length", uint32Type, uint32(width))
	f.key("llama.attention.head_count", uint32Type, uint32(1))
	f.key("llama.attention.layer_norm_rms_epsilon", float32Type, float32(1e-6))
	f.key("tokenizer.ggml.model", stringType, "llama")
	f.key("tokenizer.ggml.tokens", arrayType, stringType, count, tokens)
	f.key("tokenizer.ggml.token_type", arrayType, int32Type, count, kinds)
	f.key("tokenizer.ggml.scores", arrayType, float32Type, count, make([]float32, count))
	f.key("tokenizer.ggml.eos_token_id", uint32Type, uint32(endToken))
	f.key("tokenizer.chat_template", stringType, chatTemplate)
}

func (f *file) key(name string, value ...any) {
	f.keys++
	f.head = put(put(f.head, name), value...)
}

func (f *file) tensor(name string, values []float32, shape ...int) {
	f.tensors++
	f.head = put(f.head, name+".weight", uint32(len(shape)))
	for _, size := range shape {
		f.head = put(f.head, uint64(size))
	}
	const float32Tensor = uint32(0)
	f.head = put(f.head, float32Tensor, uint64(len(f.data)))
	f.data = put(f.data, values)
}

func (f *file) bytes() []byte {
	const version, alignment = uint32(3), 32
	head := put([]byte("GGUF"), version, f.tensors, f.keys, f.head)
	return slices.Concat(head, make([]byte, -len(head)&(alignment-1)), f.data)
}

// put appends strings, and values of a fixed size.
func put(dst []byte, values ...any) []byte {
	for _, value := range values {
		switch v := value.(type) {
		case string:
			dst = append(put(dst, uint64(len(v))), v...)
		case []string:
			for _, s := range v {
				dst = put(dst, s)
			}
		default:
			dst, _ = binary.Append(dst, binary.LittleEndian, v) // it fails only for a type of no fixed size
		}
	}
	return dst
}
