from flask import Flask, request
from werkzeug.exceptions import NotFound

from hookonce.flask import receiver, response

from .routes import alkax, routes

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 100_000


@app.before_request
def hook():
    if request.headers.get("x-hook") == "keep":
        request.get_data()
    if "x-hook" in request.headers:
        request.form.to_dict()


for path, view in routes(receiver, NotFound).items():
    app.add_url_rule(f"/{path}", view_func=view)
app.add_url_rule("/response", "response", lambda: response(alkax.unavailable()), methods=["POST"])
app.add_url_rule("/reply", "reply", lambda: alkax.unavailable().reply, methods=["POST"])
