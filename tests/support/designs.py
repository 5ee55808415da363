"""A design with all that an ethics board may ask for."""

ETHICS = """
questions = 4
pool = 12
practice = 0
attention_checks = 1
confidence = true
hide_score = true
expert_question = "Are you a <radiologist>?"
consent = '''
# About
Approved by **the board**: [details](https://example.org/ethics), board@example.org
'''
consent_items = ["I have read <this>.", "=I take part freely."]
instructions = "Look *closely*."
debrief = "## Why"

[[before]]
name = "colour_vision"
text = "Colour vision?"
type = "choice"
options = ["Typical", "=Other"]
required = true

[[before]]
name = "years"
text = "Years of practice"
type = "number"
min = 0
max = 60

[[after]]
name = "effort"
text = "How hard was it?"
type = "scale"
min = 0
max = 10
options = ["easy", "hard"]
required = true

[[after]]
name = "comment"
text = "Comments"
type = "text"
"""
TICKS = {"item_0": "on", "item_1": "on"}


def play_to_the_questionnaire(player, **profile):
    player.begin(before_colour_vision=2, **profile)
    for step in range(5):
        page = player.page()
        if "Attention check" in page:
            fields = {"group": page.partition("tick group ")[2][0]}
        else:
            fields = {"group": player.right_and_wrong()[0], "confidence": 4}
        reply = player.post("answer", step=step, response_ms=1500, **fields)
    return reply.text
