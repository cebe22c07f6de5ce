"""The streamed exports, under /api/v1."""

from fastapi import APIRouter

router = APIRouter(tags=["exports"])
