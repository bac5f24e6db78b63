package testkit

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

var responsesDialect = dialect{
	version: "/v1", keyHeader: "Authorization", route: regexp.MustCompile(`^/v1/responses$`), read: readResponses, errorBody: chatDialect.errorBody,
	speaker: func(p *performance) speaker { return &responsesSpeaker{performance: p} },
}

func readResponses(m *Model, _ *http.Request, body object, request *Request) {
	body.only("model stream store include reasoning max_output_tokens instructions tools input")
	demand(body["store"] == false, "nothing may be stored")
	request.Model, request.Stream = body.text("model"), body["stream"] == true
	request.thinks = strings.Contains(encode(body["include"]), "reasoning.encrypted_content")
	request.add("system", body.text("instructions"))
	for _, tool := range body.list("tools") {
		demand(tool["type"] == "function" && tool["strict"] == false, "a schema with optional arguments cannot be strict")
		request.addTool(tool.only("type name description parameters strict").text("name"), tool.object("parameters"))
	}
	var reasoning, follower string
	for _, item := range body.list("input") {
		demand(follower == "" || item["id"] == follower, "Item of type 'reasoning' was provided without its required following item")
		follower = ""
		switch item.text("type") {
		case "reasoning":
			id := item.only("type id summary encrypted_content").text("id")
			demand(item.has("summary") && item["encrypted_content"] == m.sign(id), "The encrypted content for item %s could not be verified", id)
			reasoning, follower = item.text("encrypted_content"), "after_"+id
		case "function_call":
			demand(!item.has("id") || reasoning != "", "Item of type 'function_call' was provided without its required 'reasoning' item")
			m.demandOwed(request.Model+item.only("type id call_id name arguments").text("call_id"), reasoning)
			request.addCall(item.text("call_id"), item.text("name"), item.text("arguments"))
		case "function_call_output":
			request.add("tool", item.only("type call_id output").text("output")).ToolCallID, reasoning = item.text("call_id"), ""
		default:
			readResponsesMessage(item.only("type id role status phase content"), request)
		}
	}
}

func readResponsesMessage(item object, request *Request) {
	role := item.text("role")
	demand(!item.has("id") || item.has("phase"), "a message must come back with its phase")
	for _, part := range item.list("content") {
		if part["type"] == "input_image" && role == "user" {
			request.addPictureURL(part.only("type image_url detail").text("image_url"))
			continue
		}
		demand(part["type"] == map[string]string{"user": "input_text", "assistant": "output_text"}[role], "a message from the %s cannot hold %s", role, part["type"])
		request.add(role, part.text("text"))
	}
}

type responsesSpeaker struct {
	*performance
	output []object
	// item is the one that is open, and text is what it holds so far.
	item            object
	text, encrypted string
}

func (s *responsesSpeaker) open(item object) {
	if s.item != nil && s.item["type"] == item["type"] && item["type"] != "function_call" {
		return
	}
	item["id"] = fmt.Sprintf("item_%d_%d", s.number, len(s.output))
	if s.item != nil && s.item["type"] == "reasoning" {
		item["id"] = "after_" + s.item.text("id")
	} else if item["type"] == "reasoning" {
		item["id"] = fmt.Sprintf("rs_%d_%d", s.number, len(s.output))
	}
	s.close()
	s.item = item
	s.event("response.output_item.added", object{"output_index": len(s.output), "item": item})
}

func (s *responsesSpeaker) close() {
	switch s.item["type"] {
	case nil:
		return
	case "message":
		s.item["content"] = []object{{"type": "output_text", "text": s.text, "annotations": []object{}}}
	case "function_call":
		s.item["arguments"] = s.text
	case "reasoning":
		if s.item["summary"] = []object{{"type": "summary_text", "text": s.text}}; s.request.thinks {
			s.encrypted = s.model.sign(s.item.text("id"))
			s.item["encrypted_content"] = s.encrypted
		}
	}
	s.event("response.output_item.done", object{"output_index": len(s.output), "item": s.item})
	s.output, s.item, s.text = append(s.output, s.item), nil, ""
}

func (s *responsesSpeaker) delta(kind, piece string) {
	s.text += piece
	s.event("response."+kind+".delta", object{"output_index": len(s.output), "item_id": s.item["id"], "delta": piece})
}

func (s *responsesSpeaker) say(word string) {
	s.open(object{"type": "message", "role": "assistant", "phase": "commentary", "content": []object{}})
	s.delta("output_text", word)
}

func (s *responsesSpeaker) think(word string) {
	s.open(object{"type": "reasoning", "summary": []object{}})
	s.delta("reasoning_summary_text", word)
}

func (s *responsesSpeaker) call(id, name string, arguments [2]string) {
	if s.open(object{"type": "function_call", "call_id": id, "name": name, "arguments": ""}); s.encrypted != "" {
		s.model.owed.Store(s.request.Model+id, s.encrypted)
	}
	s.delta("function_call_arguments", arguments[0])
	s.delta("function_call_arguments", arguments[1])
}

func (s *responsesSpeaker) fail(message string) {
	s.event("response.failed", object{"response": object{"status": "failed", "usage": nil, "error": object{"code": "server_error", "message": message}}})
}

func (s *responsesSpeaker) end(reason string) {
	s.close()
	kind, response := "response.completed", object{"output": s.output, "error": nil, "incomplete_details": nil, "usage": object{
		"input_tokens": s.input, "output_tokens": 10, "input_tokens_details": object{"cached_tokens": s.input / 2}, "output_tokens_details": object{"reasoning_tokens": 4},
	}}
	if why := map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}[reason]; why != "" {
		kind, response["incomplete_details"] = "response.incomplete", object{"reason": why}
	}
	s.event(kind, object{"response": response})
}
