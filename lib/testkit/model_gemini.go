package testkit

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
)

var geminiRoute = regexp.MustCompile(`^/v1beta/models/([^/:]+):streamGenerateContent\?alt=sse$`)

var geminiDialect = dialect{
	version: "/v1beta", keyHeader: "X-Goog-Api-Key", route: geminiRoute, read: readGemini,
	errorBody: func(status int, message string) object {
		return object{"error": object{"code": status, "message": message, "status": "INVALID_ARGUMENT"}}
	},
	speaker: func(p *performance) speaker { return &geminiSpeaker{performance: p} },
}

func readGemini(m *Model, r *http.Request, body object, request *Request) {
	config := body.only("generationConfig systemInstruction tools contents").object("generationConfig").only("maxOutputTokens thinkingConfig")
	if request.Model, request.Stream = geminiRoute.FindStringSubmatch(r.URL.RequestURI())[1], true; config.has("thinkingConfig") {
		thinking := config.object("thinkingConfig").only("includeThoughts thinkingBudget thinkingLevel")
		demand(!thinking.has("thinkingBudget") || !thinking.has("thinkingLevel"), "only one of thinking budget and thinking level may be set")
		request.thinks = thinking["includeThoughts"] == true
	}
	if request.add("system", ""); body.has("systemInstruction") {
		request.add("system", body.object("systemInstruction").list("parts")[0].text("text"))
	}
	for _, tool := range body.list("tools") {
		for _, function := range tool.only("functionDeclarations").list("functionDeclarations") {
			request.addTool(function.only("name description parametersJsonSchema").text("name"), function.object("parametersJsonSchema"))
		}
	}
	var calls []string
	for _, content := range body.list("contents") {
		role, parts, answered := map[string]string{"user": "user", "model": "assistant"}[content.only("role parts").text("role")], content.list("parts"), calls
		demand(role != "" && (len(answered) == 0 || len(parts) == len(answered)),
			"Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.")
		calls = nil
		for i, part := range parts {
			signature, _ := part.only("text thought thoughtSignature inlineData functionCall functionResponse")["thoughtSignature"].(string)
			switch {
			case part.has("functionCall"):
				call := part.object("functionCall").only("id name args")
				args := encode(call.object("args"))
				demand(len(calls) > 0 || signature == "skip_thought_signature_validator" || signature == m.sign(request.Model, call.text("name"), args),
					"Function call is missing a thought_signature in functionCall parts.")
				m.demandOwed(request.Model+call.text("id"), signature)
				request.addCall(call.text("id"), call.text("name"), args)
				calls = append(calls, call.text("name"))
			case part.has("functionResponse"):
				result := part.object("functionResponse").only("id name response")
				demand(i < len(answered) && result["name"] == answered[i], "a function response must name the call before it")
				response := result.object("response")
				request.add("tool", cmp.Or(response["output"], response["error"]).(string)).ToolCallID = result.text("id")
			case part.has("inlineData"):
				request.addPicture(part.object("inlineData").text("mimeType"), part.object("inlineData").text("data"))
			default:
				demand(signature == m.sign(request.Model) || (signature == "" && part.text("text") != ""), "a part is empty, or its thought signature is corrupted")
				request.add(role, part.text("text"))
			}
		}
	}
}

type geminiSpeaker struct {
	*performance
	malformed bool
}

func (s *geminiSpeaker) chunk(part object, finish string, usage object) {
	candidate := object{"content": object{"role": "model", "parts": []object{part}}}
	if usage["promptTokenCount"] = s.input; finish != "" {
		candidate["finishReason"] = finish
	}
	s.send("data: " + encode(object{"candidates": []object{candidate}, "usageMetadata": usage}) + "\r\n\r\n")
}

func (s *geminiSpeaker) say(word string) { s.chunk(object{"text": word}, "", object{}) }

func (s *geminiSpeaker) think(word string) {
	if s.request.thinks {
		s.chunk(object{"text": word, "thought": true}, "", object{})
	}
}

// call sends a call whole. One whose arguments are not JSON never leaves the server.
func (s *geminiSpeaker) call(id, name string, arguments [2]string) {
	var args object
	if s.malformed = json.Unmarshal([]byte(arguments[0]+arguments[1]), &args) != nil; s.malformed {
		return
	}
	part := object{"functionCall": object{"id": id, "name": name, "args": args}}
	if s.calls == 0 {
		part["thoughtSignature"] = s.model.sign(s.request.Model, name, encode(args))
		s.model.owed.Store(s.request.Model+id, part["thoughtSignature"])
	}
	s.chunk(part, "", object{})
}

func (s *geminiSpeaker) fail(message string) {
	s.frame(encode(object{"error": object{"code": 500, "message": message, "status": "INTERNAL"}}))
}

func (s *geminiSpeaker) end(reason string) {
	last := object{"text": ""}
	if reason = cmp.Or(map[string]string{"length": "MAX_TOKENS", "content_filter": "SAFETY"}[reason], "STOP"); s.malformed {
		reason = "MALFORMED_FUNCTION_CALL"
	} else if s.calls == 0 {
		last["thoughtSignature"] = s.model.sign(s.request.Model)
	}
	s.chunk(last, reason, object{"candidatesTokenCount": 6, "thoughtsTokenCount": 4, "cachedContentTokenCount": s.input / 2})
}
