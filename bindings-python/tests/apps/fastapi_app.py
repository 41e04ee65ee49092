from fastapi import FastAPI, HTTPException

from hookonce.fastapi import receiver, response

from .routes import alkax, routes

app = FastAPI()


@app.middleware("http")
async def hook(request, call_next):
    if request.headers.get("x-hook") == "keep":
        await request.body()
    elif "x-hook" in request.headers:
        async for _ in request.stream():
            pass
    return await call_next(request)


for path, view in routes(receiver, HTTPException(404)).items():
    app.add_api_route(f"/{path}", view, methods=["GET", "POST"])
app.post("/response")(lambda: response(alkax.unavailable()))
app.post("/reply")(lambda: alkax.unavailable().reply)
