"""The model card: the facts about one model, and their wording as Markdown or HTML."""
