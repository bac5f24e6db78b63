package event

// Codes of notices about the model.
const (
	// CodeDescribed holds in Text what a vision model saw in Blob, for a model that cannot see.
	CodeDescribed Code = "described"
	// CodeUndescribed says why the vision model gave no description of Blob.
	CodeUndescribed Code = "undescribed"
	// CodeFallbackSkipped says why a fallback could not take over.
	CodeFallbackSkipped Code = "fallback_skipped"
	// CodeFallback says that another model takes over. A session.config follows.
	CodeFallback Code = "fallback"
	// CodeShortInput says that the server read much less than it was sent.
	CodeShortInput Code = "short_input"
	// CodePicturesShed says that the oldest pictures are left out of requests from here on.
	CodePicturesShed Code = "pictures_shed"
)
