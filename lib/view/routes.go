package view

// sessionRoutes are the pages and the API of sessions.
var sessionRoutes = []route{
	{"GET /{$}", readScope, (*Server).home},
	{"GET /s/{id}", readScope, (*Server).sessionPage},
	{"GET /s/{id}/changes", readScope, (*Server).changesPage},
	{"GET /search", readScope, (*Server).searchPage},
	{"GET /ws", readScope, (*Server).watch},
	{"GET /api/sessions", readScope, (*Server).listSessions},
	{"POST /api/sessions", opsScope, (*Server).createSession},
	{"GET /api/sessions/{id}/events", readScope, (*Server).events},
	{"POST /api/sessions/{id}/inbox", opsScope, (*Server).postRequest},
	{"GET /api/sessions/{id}/blobs/{name}", readScope, (*Server).blob},
	{"GET /api/sessions/{id}/moment", readScope, (*Server).moment},
	{"POST /api/sessions/{id}/remove", opsScope, (*Server).removeSession},
	{"GET /api/sessions/{id}/cards", readScope, (*Server).earlierCards},
	{"GET /api/sessions/{id}/cards/{card}/output", readScope, (*Server).output},
}
